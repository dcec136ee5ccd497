#include "remote/background.h"

#include <pthread.h>

namespace sparsefeed::remote {

void BackgroundThreads::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  threads_.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (running_ < most_) {
    threads_.push_back(std::async(std::launch::async, [this] { run(); }));
    ++running_;
  }
  tasks_.push_back(std::move(task));
}

void BackgroundThreads::run() {
  pthread_setname_np(pthread_self(), "sf-fetch");
  std::unique_lock lock(mutex_);
  while (!tasks_.empty()) {
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
  --running_;
}

bool BackgroundWork::is_done() const {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  return has_ended_;
}

bool BackgroundWork::is_running() const {
  const std::lock_guard lock(mutex_);
  return !has_ended_;
}

std::string BackgroundWork::hindrance() const {
  const std::lock_guard lock(mutex_);
  return hindrance_;
}

void BackgroundWork::set_hindrance(const std::string& text) {
  const std::lock_guard lock(mutex_);
  hindrance_ = text;
}

void BackgroundWork::end(std::exception_ptr error) {
  {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(has_ended_, true)) error_ = std::move(error);
  }
  call_off();
}

}  // namespace sparsefeed::remote
