#include "loader.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <random>

#include "base/error.h"
#include "base/random.h"
#include "program.h"

namespace sparsefeed::nnue {
namespace {

std::atomic<pid_t> process_with_grpc = 0;

uint64_t fresh_seed() {
  std::random_device entropy;
  return uint64_t{entropy()} << 32 | entropy();
}

// All that a process remembers between streams.
class Loader {
 public:
  // It is never destroyed: the trainer exits while another thread is still fetching.
  static Loader& instance() {
    static auto* loader = new Loader;
    return *loader;
  }

  std::pair<client::Client, client::StreamOptions> prepare(const StreamRequest& request) {
    const auto [rank, world_size] = request.rank;
    if (request.batch_size < 1)
      fail(ErrorKind::kInvalidArgument, "the batch size is {}", request.batch_size);
    if (rank < 0 || rank >= world_size)
      fail(ErrorKind::kInvalidArgument, "the rank is {} of {}", rank, world_size);
    refuse_fork();
    const std::lock_guard lock(mutex_);
    const std::string address = variable("SPARSEFEED_ADDRESS");
    client::Source source;
    for (const char* file : request.files)
      source.patterns.push_back(server_path(file == nullptr ? "" : file, !address.empty()));

    if (!client_) start(address, world_size);
    client::StreamOptions options{.sources = {source},
                                  .convention = request.convention,
                                  .filter = request.filter,
                                  .batch_size = static_cast<uint32_t>(request.batch_size),
                                  .seed = next_seed(world_size),
                                  .cyclic = request.cyclic,
                                  .rank = static_cast<uint32_t>(rank),
                                  .world_size = static_cast<uint32_t>(world_size)};
    hold_out(options);
    return {*client_, options};
  }

 private:
  void start(const std::string& address, int world_size) {
    process_with_grpc = ::getpid();
    const std::string job = job_name(world_size);
    client_ = address.empty()
                  ? client::Client::local({.roots = {"/"}, .job = job, .program = find_program()})
                  : client::Client::connect(address, connect_options());
    const std::optional<uint64_t> fixed = fixed_seed();
    seed_ = fixed ? *fixed : job.empty() ? fresh_seed() : client_->join_job(job);
    agreed_ = fixed || !job.empty();
    fmt::print(stderr, "sparsefeed {}: {} at {}, SPARSEFEED_SEED={}\n", SPARSEFEED_VERSION,
               address.empty() ? "private server" : "server", client_->address(), seed_);
  }

  // The ranks open their common streams in the same order. One that a process opens alone must not
  // upset that count, nor equal another process's.
  uint64_t next_seed(int world_size) {
    if (world_size == 1) {
      uint64_t name = make_key(launcher_rank().rank);
      for (const char letter : process_name()) name = make_key(name, letter);
      return make_key(seed_, 1, lone_streams_++, name);
    }
    if (!std::exchange(agreed_, true)) seed_ = client_->join_job(job_name(world_size));
    return make_key(seed_, 0, common_streams_++);
  }

  // The trainer opens its training stream first, and validates on the same files if it has no
  // others.
  void hold_out(client::StreamOptions& options) {
    const std::optional<double> share = validation_share();
    const std::vector<std::string>& files = options.sources.front().patterns;
    if (!share || (training_files_ && *training_files_ != files)) return;
    options.part = training_files_ ? "val" : "train";
    options.split = {1 - *share, *share, 0};
    training_files_ = files;
  }

  std::mutex mutex_;
  std::optional<client::Client> client_;
  uint64_t seed_ = 0;
  bool agreed_ = false;  // with the job's other ranks
  uint64_t common_streams_ = 0;
  uint64_t lone_streams_ = 0;
  std::optional<std::vector<std::string>> training_files_;
};

}  // namespace

client::Stream<client::Batch> open_positions(const StreamRequest& request,
                                             const std::string& features) {
  const auto [client, options] = Loader::instance().prepare(request);
  return client.positions(options, {.names = features});
}

client::Stream<client::FenBatch> open_fens(const StreamRequest& request) {
  const auto [client, options] = Loader::instance().prepare(request);
  return client.fens(options);
}

bool forked() { return process_with_grpc != 0 && process_with_grpc != ::getpid(); }

void refuse_fork() {
  if (forked()) {
    fail(ErrorKind::kInvalidArgument,
         "this process was forked after the loader was used, and gRPC does not survive a fork; "
         "load data in the main process, or start processes with the 'spawn' method");
  }
}

void die(const char* cause) {
  std::fprintf(stderr, "sparsefeed: error: %s\n", cause);
  std::fflush(nullptr);
  // Exit handlers could wait for the very thread that is here.
  std::_Exit(EXIT_FAILURE);
}

}  // namespace sparsefeed::nnue
