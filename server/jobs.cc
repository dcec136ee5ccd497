#include <map>
#include <mutex>
#include <random>

#include "server/calls.h"
#include "server/requests.h"
#include "sparsefeed/v1/service.pb.h"
#include "stream/single_batch.h"

namespace sparsefeed::server {
namespace {

constexpr size_t kLongestJobName = 4096;

// It is forgotten when the last copy of the pointer goes.
std::shared_ptr<const uint64_t> seed_of(const std::string& job) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const uint64_t>> seeds;
  const std::lock_guard lock(mutex);
  std::erase_if(seeds, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const uint64_t> seed = seeds[job].lock();
  if (!seed) {
    std::random_device entropy;
    seeds[job] = seed = std::make_shared<uint64_t>(uint64_t{entropy()} << 32 | entropy());
  }
  return seed;
}

}  // namespace

Call join_job(const std::string& request, const Roots& /*roots*/) {
  v1::JoinJobRequest wanted;
  parse_request(request, wanted);
  if (wanted.job().size() > kLongestJobName) {
    fail(ErrorKind::kLimit, "the job's name is longer than {} bytes", kLongestJobName);
  }
  const auto seed = seed_of(wanted.job());
  // The stream keeps its spec, and so the seed, for as long as the call is open.
  Call call{stream::single_batch([seed] { return stream::SingleBatch(); })};
  call.spec.reading.hold_window = true;
  call.opened.set_job_seed(*seed);
  return call;
}

}  // namespace sparsefeed::server
