#include "stream/control_queue.h"

#include <utility>

namespace sparsefeed::stream {
namespace {

thread_local ControlQueue::Helper* helper = nullptr;

}  // namespace

ControlQueue::Helper::Helper() : outer_(std::exchange(helper, this)) {}

ControlQueue::Helper::~Helper() {
  helper = outer_;
  if (owed_ != nullptr) owed_->take_turn(Lock(owed_->mutex_));
}

ControlQueue::~ControlQueue() {
  close();
  // What an action holds may post when it is let go.
  while (!actions_.empty()) std::exchange(actions_, {});
}

void ControlQueue::post(Action action) {
  Lock lock(mutex_);
  actions_.push_back(std::move(action));
  if (is_running_ || is_closed_) return;
  if (helper != nullptr && (helper->owed_ == nullptr || helper->owed_ == this)) {
    helper->owed_ = this;
  } else {
    summon(std::move(lock));
  }
}

void ControlQueue::answer_summons() {
  Lock lock(mutex_);
  is_summoned_ = false;
  take_turn(std::move(lock));
}

void ControlQueue::close() {
  Lock lock(mutex_);
  is_closed_ = true;
  turn_ended_.wait(lock, [this] { return !is_running_; });
}

void ControlQueue::take_turn(Lock lock) {
  if (std::exchange(is_running_, true)) return;
  for (int i = 0; i < kActionsPerTurn && !actions_.empty() && !is_closed_; ++i) {
    Action action = std::move(actions_.front());
    actions_.pop_front();
    lock.unlock();
    std::exchange(action, nullptr)();
    lock.lock();
  }
  is_running_ = false;
  if (is_closed_) {
    turn_ended_.notify_all();
  } else if (!actions_.empty()) {
    summon(std::move(lock));
  }
}

void ControlQueue::summon(Lock lock) {
  if (std::exchange(is_summoned_, true)) return;
  lock.unlock();
  summon_();
}

}  // namespace sparsefeed::stream
