#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "stream/account.h"
#include "stream/job.h"

namespace sparsefeed::stream {

// A pool of workers, and one ControlQueue that hands out their work.
//
// All the bookkeeping of streams (the jobs, the cache, each stream's state) is done by posted
// actions and so needs no locks. They never block. Only `post` may be called from elsewhere.
class Scheduler {
 public:
  // One stream's claim on the workers. Busy users get equal worker time, and divide theirs equally
  // among their busy shares.
  struct Share;

  // Within a share. Batches are short and awaited; windows are long and made ahead.
  enum class Priority { kBatch, kWindow };

  // With neither member set, the job was called off.
  struct Outcome {
    std::shared_ptr<const Product> product;
    std::exception_ptr error;
  };

  struct Submission {
    Job job;
    Priority priority = Priority::kBatch;
    std::function<bool()> still_wanted;  // asked before each part
    std::function<void(Outcome)> done;   // called exactly once, and never from within `submit`
    // Called with the name of the file, when this job or another of its share is stuck on one.
    std::function<void(const std::string&)> on_stall = [](const std::string&) {};
    // Called three times in each `stall_time`, for a job that can tell its progress.
    std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  };

  struct Load {
    int stalled = 0;
    std::chrono::duration<double> worked{};  // by the tasks that have ended
    std::map<std::string, double> seconds_by_user;
  };

  // A worker that has waited for one file for a twelfth of `stall_time` gives up its place in the
  // pool to other shares. After all of it, its share is told, and gets no work until it returns.
  Scheduler(int workers, std::chrono::milliseconds stall_time);
  ~Scheduler();

  // Waits for running tasks and drops the rest. False if a worker is still waiting for a file after
  // half a second; the scheduler must then be leaked, and the process should exit.
  bool stop();

  void post(std::function<void()> action);

  Load load() const;

  static std::shared_ptr<Share> make_share(
      std::shared_ptr<Account> account = std::make_shared<Account>());

  void submit(const std::shared_ptr<Share>& share, Submission submission);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::stream
