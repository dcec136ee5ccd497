// Work that waits on the network, kept off the engine's workers.
#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

namespace sparsefeed::remote {

// Threads that exist only while there are tasks. Thread-safe. Destroying it waits for the tasks.
class BackgroundThreads {
 public:
  explicit BackgroundThreads(size_t most) : most_(most) {}

  // The task must not throw.
  void post(std::function<void()> task);

 private:
  void run();

  const size_t most_;
  std::mutex mutex_;  // guards the rest
  std::deque<std::function<void()>> tasks_;
  size_t running_ = 0;
  std::list<std::future<void>> threads_;
};

// How some background work stands, for those who wait for it. Thread-safe.
class BackgroundWork {
 public:
  // Throws what the work failed with.
  bool is_done() const;
  bool is_running() const;

  // Why it is held up, or empty.
  std::string hindrance() const;
  void set_hindrance(const std::string& text);

  // Only the first call counts. It calls off what is left of the work.
  void end(std::exception_ptr error = nullptr);

  std::stop_token stop_token() const { return stop_.get_token(); }
  void call_off() { stop_.request_stop(); }

 private:
  std::stop_source stop_;
  mutable std::mutex mutex_;  // guards the rest
  bool has_ended_ = false;
  std::exception_ptr error_;
  std::string hindrance_;
};

// A pointer for those who wait for `work`, which is called off when the last of them lets go.
template <class Work>
std::shared_ptr<Work> interest_in(std::shared_ptr<Work> work) {
  Work* const same = work.get();
  return {same, [work = std::move(work)](Work*) mutable { std::exchange(work, {})->call_off(); }};
}

}  // namespace sparsefeed::remote
