#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include "server/service/wire/wire.h"

namespace sparsefeed::test {

inline v1::Frame parsed(const server::Frame& frame) {
  std::string bytes = frame.head;
  for (const std::span<const uint8_t> piece : frame.rest) bytes.append(piece.begin(), piece.end());
  v1::Frame message;
  if (!message.ParseFromString(bytes)) throw std::runtime_error("a frame is malformed");
  return message;
}

// A wire whose client is the test: a send lasts until the test takes it. It throws where a call
// breaks the rules of a Wire, or is silent for a minute.
class FakeWire final : public server::Wire {
 public:
  void carry(std::shared_ptr<Listener> listener) {
    const std::lock_guard lock(mutex_);
    listener_ = std::move(listener);
  }

  void send(std::span<const server::Frame> frames, Then then) override {
    const std::lock_guard lock(mutex_);
    is_misused_ = is_misused_ || sending_ || status_;
    sending_ = parsed(frames.front());
    finishes_ = then == Then::kFinish && frames.size() == 1;
    changed_.notify_all();
  }

  void finish(const server::CallStatus& status) override {
    std::shared_ptr<Listener> released;  // after the lock
    const std::lock_guard lock(mutex_);
    is_misused_ = is_misused_ || sending_ || status_;
    status_ = status;
    released = std::move(listener_);
    changed_.notify_all();
  }

  void wait_for_send() { wait(); }

  // The next frame, or none once the call has ended. If it does not `arrive`, the wire is broken.
  std::optional<v1::Frame> take(bool arrives = true) {
    std::unique_lock lock = wait();
    std::optional<v1::Frame> frame = std::exchange(sending_, std::nullopt);
    const std::shared_ptr<Listener> listener = listener_;
    const bool finishes = finishes_;
    lock.unlock();
    if (frame) finishes ? finish({}) : listener->on_sent(arrives ? 1 : 0);
    return frame;
  }

  // Takes all further frames.
  server::CallStatus ending() {
    while (take()) {
    }
    const std::lock_guard lock(mutex_);
    return status_.value_or(server::CallStatus{server::StatusCode::kInternal});
  }

 private:
  std::unique_lock<std::mutex> wait() {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, std::chrono::minutes(1), [&] { return sending_ || status_; }))
      throw std::runtime_error("the call neither sends nor ends");
    if (is_misused_) throw std::runtime_error("the wire was used while busy or finished");
    return lock;
  }

  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::shared_ptr<Listener> listener_;
  std::optional<v1::Frame> sending_;
  bool finishes_ = false;
  std::optional<server::CallStatus> status_;
  bool is_misused_ = false;
};

}  // namespace sparsefeed::test
