#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "stream/account.h"
#include "stream/spec.h"
#include "stream/survey.h"

namespace sparsefeed::stream {

// Runs any number of streams on one pool of workers and one memory budget. Thread-safe.
// It must outlive its subscriptions and the payloads that they gave.
class Engine {
 public:
  struct Options {
    static constexpr int kMaxWorkers = 4096;

    // All of the process's CPUs, and half of its memory.
    static Options defaults();
    void validate() const;

    int workers = 1;
    uint64_t memory_bytes = uint64_t{1} << 30;
    size_t max_streams = 1024;
    std::chrono::milliseconds stall_time{3000};   // after which a silent filesystem is reported
    std::chrono::milliseconds idle_time{30'000};  // after which an unread stream gives up its room
  };

  struct UserStatus {
    double worker_seconds = 0;
    uint64_t reserved_bytes = 0;
  };

  struct Status {
    uint64_t streams = 0;
    uint64_t windows_computed = 0;
    uint64_t batches_built = 0;
    uint64_t batches_delivered = 0;
    uint64_t reserved_bytes = 0;  // by admission
    uint64_t cached_bytes = 0;    // all that the cache holds or is computing
    uint64_t bytes_in_use = 0;    // the part of that which an open stream may still want
    // What a stream found in the cache, made or being made for another.
    uint64_t window_hits = 0;
    uint64_t batch_hits = 0;
    int stalled_workers = 0;
    double worker_seconds = 0;
    std::map<std::string, UserStatus> users;
    std::map<const Account*, uint64_t> reserved_by_account;
  };

  // An open stream. Destroying it closes the stream, but the listener may still get one event.
  class Subscription {
   public:
    virtual ~Subscription() = default;

    // The listener gets one event for each call. Wait for it before the next call.
    virtual void request_event() = 0;
  };

  // It is called from the control queue, and must not block.
  using Listener = std::function<void(Event)>;

  explicit Engine(const Options& options);
  ~Engine();

  const Options& options() const;

  // Every failure, also to open, arrives as an event.
  std::unique_ptr<Subscription> open(
      Spec spec, Listener listener, std::shared_ptr<Account> account = std::make_shared<Account>());

  // Has the streams that nobody has read for `idle_time` give up their room. Call it often.
  void look_for_idle_streams(std::chrono::steady_clock::time_point now);

  void status(std::function<void(Status)> callback);

  // Has a worker survey the data of an open stream whose Opened event had this key. The callback
  // gets null if there is no such stream or no survey of it, and must not block.
  using SurveyCallback = std::function<void(std::shared_ptr<const Survey>)>;
  void survey(std::string key, SurveyCallback callback);

  // Ends every stream, present and future, with this error once its current event is out.
  void drain(const Error& reason);

  // False if a worker is stuck on a file. The engine must then be leaked.
  bool stop();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::stream
