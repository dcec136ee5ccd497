#include "server/service/access/open_calls.h"

namespace sparsefeed::server {

struct OpenCalls::Call {
  Call(const Credentials& given, End how) : credentials(given), end(std::move(how)) {}

  const Credentials credentials;
  const End end;
  std::recursive_mutex mutex;  // guards `is_open`; recursive, as `end` may destroy the entry
  bool is_open = true;
};

OpenCalls::Entry::Entry(OpenCalls& calls, const Credentials& credentials, End end)
    : calls_(calls), call_(std::make_shared<Call>(credentials, std::move(end))) {
  const std::lock_guard lock(calls_.mutex_);
  calls_.calls_.insert(call_);
}

OpenCalls::Entry::~Entry() {
  {
    const std::lock_guard lock(calls_.mutex_);
    calls_.calls_.erase(call_);
  }
  const std::lock_guard lock(call_->mutex);
  call_->is_open = false;
}

void OpenCalls::review(const Access& access) {
  std::unique_lock list_lock(mutex_);
  const std::vector<std::shared_ptr<Call>> calls(calls_.begin(), calls_.end());
  list_lock.unlock();
  for (const std::shared_ptr<Call>& call : calls) {
    const std::optional<Refusal> refusal = access.check(call->credentials, Role::kClient);
    if (!refusal) continue;
    const std::lock_guard lock(call->mutex);
    if (call->is_open) call->end(*refusal);
  }
}

}  // namespace sparsefeed::server
