#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "server/service/access/access.h"

namespace sparsefeed::server {

// The calls that have been let in, so that a revocation reaches those that are idle. Thread-safe.
class OpenCalls {
  struct Call;

 public:
  // Ends a call. Each review that finds the call refused calls it.
  using End = std::function<void(const Refusal&)>;

  // Lists a call for as long as it exists. Its destructor waits for an `End` that is running.
  class Entry {
   public:
    Entry(OpenCalls& calls, const Credentials& credentials, End end);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

   private:
    OpenCalls& calls_;
    const std::shared_ptr<Call> call_;
  };

  // Ends the calls that `access` refuses.
  void review(const Access& access);

 private:
  std::mutex mutex_;  // guards `calls_`
  std::set<std::shared_ptr<Call>> calls_;
};

}  // namespace sparsefeed::server
