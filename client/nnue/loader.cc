#include "loader.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/random.h"
#include "installation.h"

namespace sparsefeed::nnue {
namespace {

std::atomic<pid_t> process_with_grpc = 0;

struct Plan {
  client::StreamOptions options;
  std::optional<Rank> rank;
  uint64_t number = 0;  // among the process's streams
};

// All that a process remembers between streams.
class Loader {
 public:
  // It is never destroyed: the trainer exits while another thread is still fetching.
  static Loader& instance() {
    static auto* loader = new Loader;
    return *loader;
  }

  Plan plan(const StreamRequest& request) {
    if (request.batch_size < 1)
      fail(ErrorKind::kInvalidArgument, "the batch size is {}", request.batch_size);
    refuse_fork();
    const std::lock_guard lock(mutex_);
    client::Source source;
    for (const char* file : request.files) {
      source.patterns.push_back(server_path(file == nullptr ? "" : file, !address_.empty()));
    }
    // The ranks create their common streams in the same order. One that a rank creates alone must
    // not upset that count.
    const bool alone = request.rank && request.rank->world_size == 1;
    // Validation, which comes second, takes too few positions to be worth a large window.
    const bool is_training = common_streams_ == 0 && (!alone || lone_streams_ == 0);
    Plan plan{.options = {.sources = {source},
                          .convention = request.convention,
                          .filter = request.filter,
                          .batch_size = static_cast<uint32_t>(request.batch_size),
                          .cyclic = request.cyclic,
                          .keep = variable("SPARSEFEED_KEEP"),
                          .defer_skipped = is_training && defers_skipped()},
              .rank = request.rank,
              .number = alone ? lone_streams_++ : common_streams_++};
    hold_out(plan.options);
    return plan;
  }

  std::pair<client::Client, client::StreamOptions> prepare(Plan plan) {
    const Rank rank = plan.rank ? *plan.rank : launcher_rank();
    if (rank.rank < 0 || rank.rank >= rank.world_size) {
      fail(ErrorKind::kInvalidArgument, "the rank is {} of {}", rank.rank, rank.world_size);
    }
    refuse_fork();
    const std::lock_guard lock(mutex_);
    if (!client_) {
      process_with_grpc = ::getpid();
      client_ =
          address_.empty()
              ? client::Client::local(
                    {.roots = {"/"}, .job = job_name(rank.world_size), .program = find_program()})
              : client::Client::connect(address_, connect_options());
    }
    plan.options.seed = seed_for(rank, plan.number);
    if (plan.options.defer_skipped &&
        plan.options.filter.value_or(client::Filter()).random_fen_skipping > 0)
      fmt::print(stderr, "sparsefeed: in training, a larger window replaces random skipping\n");
    plan.options.rank = rank.rank;
    plan.options.world_size = rank.world_size;
    if (plan.options.part == "train") {
      // An empty part should fail now, and not after the first epoch.
      client::StreamOptions validation = plan.options;
      validation.part = "val";
      validation.defer_skipped = false;
      client_->fens(validation);
    }
    return {*client_, plan.options};
  }

 private:
  uint64_t seed_for(Rank rank, uint64_t number) {
    const bool alone = rank.world_size == 1;
    if (!seed_ || (!alone && !rank_in_job_)) {
      const std::optional<uint64_t> fixed = fixed_seed();
      seed_ = fixed   ? *fixed
              : alone ? fresh_seed()
                      : client_->join_job(job_name(rank.world_size), rank.rank);
      fmt::print(stderr, "sparsefeed {}: {} at {}, SPARSEFEED_SEED={}\n", SPARSEFEED_VERSION,
                 address_.empty() ? "private server" : "server", client_->address(), *seed_);
      if (const std::string keep = variable("SPARSEFEED_KEEP"); !keep.empty())
        fmt::print(stderr, "sparsefeed: on top of the trainer's filter, keep is {}\n", quote(keep));
    }
    if (!alone) {
      rank_in_job_ = rank.rank;
      return make_key(*seed_, 0, number);
    }
    // A job's processes may share the seed, and must still not get the same data.
    uint64_t name = make_key(rank_in_job_.value_or(rank_or_zero()));
    for (const char letter : process_name()) name = make_key(name, letter);
    return make_key(*seed_, 1, number, name);
  }

  // The trainer creates its training stream first, and validates on the same files if it has no
  // others.
  void hold_out(client::StreamOptions& options) {
    const std::optional<double> share = validation_share();
    if (!share) return;
    const std::vector<std::string>& files = options.sources.front().patterns;
    options.split = {1 - *share, *share, 0};
    if (training_files_.empty()) {
      training_files_.insert(files.begin(), files.end());
      options.part = "train";
    } else if (std::ranges::any_of(
                   files, [&](const auto& file) { return training_files_.contains(file); })) {
      options.part = "val";
    }
  }

  const std::string address_ = variable("SPARSEFEED_ADDRESS");
  std::mutex mutex_;
  std::optional<client::Client> client_;
  std::optional<uint64_t> seed_;
  std::optional<int> rank_in_job_;
  uint64_t common_streams_ = 0;
  uint64_t lone_streams_ = 0;
  std::set<std::string> training_files_;
};

}  // namespace

Opener<client::Batch> plan_positions(const StreamRequest& request, const std::string& features) {
  client::Features wanted{.file = features_file()};
  if (wanted.file.empty()) {
    wanted.names = features;
  } else {
    fmt::print(stderr, "sparsefeed: the features of {} take the place of {}\n", quote(wanted.file),
               quote(features));
  }
  return [plan = Loader::instance().plan(request), wanted] {
    const auto [client, options] = Loader::instance().prepare(plan);
    return client.positions(options, wanted);
  };
}

Opener<client::FenBatch> plan_fens(const StreamRequest& request) {
  return [plan = Loader::instance().plan(request)] {
    const auto [client, options] = Loader::instance().prepare(plan);
    return client.fens(options);
  };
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
