#include <map>
#include <mutex>
#include <set>

#include "base/random.h"
#include "server/service/methods/methods.h"
#include "server/service/methods/parsing.h"
#include "sparsefeed/v1/service.pb.h"
#include "stream/single_batch.h"

namespace sparsefeed::server {
namespace {

constexpr size_t kLongestJobName = 4096;

// One start of a training job, whose ranks share a seed.
struct Run {
  uint64_t seed = fresh_seed();
  std::set<uint32_t> ranks;
};

// A run is forgotten when the last copy of the pointer goes.
std::shared_ptr<const Run> join_run(const std::string& job, uint32_t rank) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Run>> runs;
  const std::lock_guard lock(mutex);
  std::erase_if(runs, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Run> run = runs[job].lock();
  // Calls of the run before may linger: a stuck rank's, or those of a node that has vanished.
  if (!run || run->ranks.contains(rank)) runs[job] = run = std::make_shared<Run>();
  run->ranks.insert(rank);
  return run;
}

}  // namespace

CallPlan join_job(const std::string& request, const Catalog& /*catalog*/) {
  v1::JoinJobRequest wanted;
  parse_request(request, wanted);
  if (wanted.job().size() > kLongestJobName) {
    fail(ErrorKind::kLimit, "the job's name is longer than {} bytes", kLongestJobName);
  }
  const auto run = join_run(wanted.job(), wanted.rank());
  // The stream keeps the batch that it never builds, and so the run, while the call is open.
  CallPlan plan{stream::single_batch(
      [run] { return stream::SingleBatch{.build = [run] { return Arrays(); }}; })};
  plan.spec.reading.hold_window = true;
  plan.opened.set_job_seed(run->seed);
  return plan;
}

}  // namespace sparsefeed::server
