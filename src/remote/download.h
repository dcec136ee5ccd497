#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/work_state.h"
#include "remote/cached_copy.h"
#include "remote/partial_copy.h"
#include "remote/service.h"

namespace sparsefeed::remote {

// A file that is wanted in the disk cache.
struct Wanted {
  Service* service = nullptr;
  RemoteFile file;
  std::shared_ptr<CachedCopy> copy;
};

// The fetching of one file, in which any number of threads can join. Thread-safe.
class Download {
 public:
  // A request is for 8 to about 64 MiB: enough to hide its latency, and not so much that one slow
  // connection holds up the end.
  static constexpr size_t kShortestRun = 8;
  static constexpr size_t kLongestRun = 64;

  // What each thread brings along.
  struct Worker {
    Connection connection;
    std::vector<uint8_t> buffer;
  };

  Download(Wanted wanted, DiskCache& cache, size_t connections);

  // Does one task, such as a request. kWaiting if there is none for now, and kDone for the one
  // call that completes the file.
  WorkState work(Worker& worker);

  std::string name() const { return wanted_.file.url.text(); }
  uint64_t size() const { return wanted_.file.size; }
  uint64_t bytes_done() const { return bytes_done_; }
  bool is_another_process_at_it() const { return is_elsewhere_; }

 private:
  class Transfer;
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;
  using Pieces = std::deque<size_t>;

  enum class Phase : uint8_t { kIdle, kBusy, kUnderWay };
  enum class Piece : uint8_t { kMissing, kUnchecked, kTaken, kDone };

  WorkState start(Worker& worker);
  void check(const Pieces& pieces, Worker& worker);
  void fetch(Pieces pieces, Worker& worker);
  void hash_next(Worker& worker);
  void finish(Worker& worker);

  std::shared_ptr<const Link> link(Connection& connection);
  void ask_service(const std::function<void()>& attempt, Connection& connection);
  Pieces take_run(Piece state);
  void set(size_t piece, Piece state);
  bool read_alone(Pieces& pieces);

  const Wanted wanted_;
  DiskCache& cache_;
  const size_t connections_;
  std::atomic<uint64_t> bytes_done_ = 0;
  std::atomic<bool> is_elsewhere_ = false;

  // These three are set before the phase is kUnderWay.
  std::optional<PartialCopy> partial_;
  std::optional<Checksum> checksum_;
  std::unique_ptr<Hasher> hasher_;  // null without a checksum

  std::mutex link_mutex_;  // guards the one below, also while it is asked for
  std::shared_ptr<const Link> link_;

  std::mutex mutex_;  // guards the rest
  Phase phase_ = Phase::kIdle;
  Clock::time_point next_start_;
  std::vector<Piece> pieces_;
  // The missing pieces that no thread has taken yet, and the runs to divide them into.
  size_t unplanned_pieces_ = 0;
  size_t unplanned_runs_ = 0;
  size_t hashed_ = 0;  // pieces, from the front
  bool is_hashing_ = false;
  bool has_lone_reader_ = false;  // the server ignores ranges
};

}  // namespace sparsefeed::remote
