#include "base/io_watch.h"

#include <utility>

namespace sparsefeed {
namespace {

thread_local IoWatch* this_threads_watch = nullptr;

}  // namespace

IoWatch::Scope::Scope(const std::string& name) {
  if (this_threads_watch != nullptr) outer_ = this_threads_watch->exchange(&name);
}

IoWatch::Scope::~Scope() {
  if (this_threads_watch != nullptr) this_threads_watch->exchange(outer_);
}

void IoWatch::adopt_this_thread() { this_threads_watch = this; }

std::optional<std::string> IoWatch::waiting_since(Clock::time_point time) const {
  const std::lock_guard lock(mutex_);
  if (name_ == nullptr || since_ > time) return std::nullopt;
  return *name_;
}

const std::string* IoWatch::exchange(const std::string* name) {
  const std::lock_guard lock(mutex_);
  since_ = Clock::now();
  return std::exchange(name_, name);
}

}  // namespace sparsefeed
