#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

namespace sparsefeed {

// Which file a thread is waiting for, for another thread to see. A read from a hung filesystem
// cannot be interrupted, so this is the only way to name it. Thread-safe.
class IoWatch {
 public:
  using Clock = std::chrono::steady_clock;

  // Marks a stretch of code that waits on `name`. It does nothing on a thread without a watch.
  class Scope {
   public:
    explicit Scope(const std::string& name);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const std::string* outer_ = nullptr;
  };

  // The calling thread reports here from now on, and must end before the watch does.
  void adopt_this_thread();

  // The file that the thread has been waiting for since `time` or earlier, if any.
  std::optional<std::string> waiting_since(Clock::time_point time) const;

 private:
  const std::string* exchange(const std::string* name);

  mutable std::mutex mutex_;  // guards the two below
  const std::string* name_ = nullptr;
  Clock::time_point since_;
};

}  // namespace sparsefeed
