#include "server/transport/grpc/exchange.h"

#include <atomic>
#include <mutex>

#include "server/base/log.h"
#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

namespace event = stream::event;

using Then = Wire::Then;

// The life of one call: take the request, then take an event from the engine and write its frames,
// over and over. The next event is asked for only when the last is on the wire, so a slow client
// holds one batch. At any time exactly one of the wire, the engine and the offer is due to call
// back.
class Exchange final : public Wire::Listener, public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Wire& wire, Visit visit, Method method, std::unique_ptr<SharedMemory::Offer> offer)
      : wire_(&wire), visit_(std::move(visit)), method_(method), offer_(std::move(offer)) {}

  void on_request(const std::function<std::string()>& take) override {
    try {
      const auto current = visit_.daemon.current();
      open(method_(take(), {visit_.daemon.roots(), current->datasets,
                            visit_.daemon.settings().engine.memory_bytes}));
    } catch (...) {
      end(status_of(std::current_exception()));
    }
  }

  void on_sent(size_t count) override {
    if (count == 0) return end(grpc::Status::CANCELLED);
    next_frame_ += count;
    write_next();
  }

  void on_cancel() override {
    cancelled_ = true;
    if (awaiting_.exchange(false)) {
      end(grpc::Status::CANCELLED);
    } else if (offer_) {
      offer_->break_off();
    }
  }

  void on_refusal(const std::string& reason) override {
    {
      const std::lock_guard lock(mutex_);
      refusal_ = grpc::Status(grpc::UNAUTHENTICATED, reason);
      subscription_.reset();
    }
    on_cancel();
  }

 private:
  void open(Call call) {
    opened_ = std::move(call.opened);
    is_single_ = call.is_single;
    if (offer_ && !call.spec.reading.hold_window) offer_->describe(opened_);
    if (!call.data.empty()) announce(one_line(call.data), call.spec.reading);
    auto subscription = visit_.daemon.engine().open(
        std::move(call.spec), [weak = weak_from_this()](const stream::Event& event) {
          const auto self = weak.lock();
          if (self && self->awaiting_.exchange(false)) {
            if (self->meter_) self->meter_->note(event);
            std::visit([&](const auto& which) { self->handle(which); }, event);
          }
        });
    if (const std::lock_guard lock(mutex_); !refusal_) subscription_ = std::move(subscription);
    await_event();
  }

  void announce(const std::string& data, const stream::Reading& reading) {
    const stream::Batching& batching = reading.batching;
    const bool dealt = reading.batch_limit || reading.hold_window;
    meter_.emplace(visit_.daemon.monitor(),
                   StreamLabel{visit_.number, visit_.peer, data, batching, dealt});
    if (dealt) return;  // too frequent to log
    logged_ = true;
    log::info("stream {} for {}: {}, batches of {} for rank {} of {}, from window {}",
              visit_.number, visit_.peer, data, batching.batch_size, batching.rank,
              batching.world_size, reading.start.window);
  }

  // `ask` has another thread call back, unless the call has been cancelled. The call may end on
  // another thread meanwhile, so what `ask` uses must last as long as this object.
  void await(const auto& ask) {
    awaiting_ = true;
    if (!cancelled_) {
      ask();
    } else if (awaiting_.exchange(false)) {
      end(grpc::Status::CANCELLED);
    }
  }

  void await_event() {
    if (meter_) meter_->await();
    await([this] {
      const std::lock_guard lock(mutex_);
      if (subscription_) subscription_->request_event();
    });
  }

  void handle(const event::Opened& opened) {
    write(to_frames(opened, std::move(opened_)), is_single_ ? Then::kSendMore : Then::kWait);
  }

  void handle(const event::Progressed& /*progressed*/) { write({}); }
  void handle(const event::WindowReady& ready) { write(to_frames(ready)); }
  void handle(const event::Ended& ended) { end(status_of(ended.error)); }

  void handle(const event::Warning& warning) {
    log::warn("stream {}: {}", visit_.number, warning.message);
    if (const auto& damage = warning.damage)
      visit_.daemon.monitor().note_damage(damage->file, damage->offset, warning.message);
    write(to_frames(warning));
  }

  void handle(const event::Batch& batch) {
    // The review of open calls may be a second away.
    if (const auto refusal = visit_.refusal(Role::kClient)) return end(*refusal);
    ++batches_;
    write(to_frames(batch), is_single_ ? Then::kFinish : Then::kWait);
  }

  void write(std::vector<Frame> frames, Then after_all = Then::kWait) {
    after_frames_ = after_all;
    frames_ = std::move(frames);
    next_frame_ = 0;
    write_next();
  }

  void write_next() {
    if (next_frame_ == frames_.size()) {
      frames_.clear();
      return await_event();
    }
    if (offer_ && offer_->is_taken_up()) return await([this] { move_to_socket(); });
    // Two wires are finished by `end` alone.
    wire_->send(std::span(frames_).subspan(next_frame_),
                left_behind_ ? Then::kWait : after_frames_);
  }

  void move_to_socket() {
    offer_->move(shared_from_this(), [this](Wire* socket) {
      if (!awaiting_.exchange(false)) return false;
      if (socket == nullptr) {
        write_next();
        return false;
      }
      left_behind_ = std::exchange(wire_, socket);
      frames_.insert(frames_.begin() + static_cast<ptrdiff_t>(next_frame_), moved_frame());
      left_behind_->send({&frames_[next_frame_], 1}, Then::kWait);
      return true;
    });
  }

  void end(grpc::Status status) {
    if (const std::lock_guard lock(mutex_); refusal_) status = *refusal_;
    if (!visit_.note_failure(status) && logged_)
      log::info("stream {} ended after {} batches", visit_.number, batches_);
    // Finishing the last wire may destroy this object.
    Wire* const other = left_behind_;
    wire_->finish(status.error_code(), status.error_message());
    if (other != nullptr) other->finish(status.error_code(), status.error_message());
  }

  Wire* wire_;
  Wire* left_behind_ = nullptr;  // gRPC, once the call has moved. Its pings watch the client.
  const Visit visit_;
  const Method method_;
  bool is_single_ = false;
  std::optional<Monitor::Meter> meter_;
  bool logged_ = false;
  uint64_t batches_ = 0;

  std::mutex mutex_;  // guards the two below against `on_refusal`
  std::unique_ptr<stream::Engine::Subscription> subscription_;
  std::optional<grpc::Status> refusal_;

  const std::unique_ptr<SharedMemory::Offer> offer_;
  v1::Opened opened_;
  std::vector<Frame> frames_;
  size_t next_frame_ = 0;
  Then after_frames_ = Then::kWait;

  // Whoever clears this goes on with the call: the thread that was asked, or the cancellation.
  std::atomic<bool> awaiting_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace

std::shared_ptr<Wire::Listener> make_exchange(Wire& wire, Visit visit, Method method,
                                              std::unique_ptr<SharedMemory::Offer> offer) {
  return std::make_shared<Exchange>(wire, std::move(visit), method, std::move(offer));
}

}  // namespace sparsefeed::server
