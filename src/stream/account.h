#pragma once

#include <atomic>
#include <chrono>
#include <string>

namespace sparsefeed::stream {

// Whom a stream's work and memory are charged to. All calls of one client's stream share it.
struct Account {
  // Workers are shared equally among users, and then among each user's streams.
  const std::string user;

  // Any thread may read these two.
  std::atomic<double> worker_seconds = 0;
  std::atomic<bool> is_idle = false;

  // These belong to the control queue.
  bool was_read = true;  // since the last look for idle streams
  bool has_been_idle = false;
  std::chrono::steady_clock::time_point last_read;
};

}  // namespace sparsefeed::stream
