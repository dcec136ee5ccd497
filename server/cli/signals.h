#pragma once

#include <chrono>
#include <memory>

namespace sparsefeed::server {

// Takes SIGINT, SIGTERM and SIGHUP for the rest of the process's life, on a thread of its own. Make
// it before any other thread, since threads inherit which signals they block.
class Signals {
 public:
  enum class Request { kNone, kReload, kStop };

  // Once a stop has been requested, the process exits after `exit_time` at the latest, whatever its
  // other threads are waiting for.
  explicit Signals(std::chrono::milliseconds exit_time);

  // Waits at most `time` for a request. A stop goes before a reload.
  Request next(std::chrono::milliseconds time);

 private:
  struct Pending;
  const std::shared_ptr<Pending> pending_;  // shared with the thread
};

}  // namespace sparsefeed::server
