#include <atomic>

#include "server/log.h"
#include "server/rpc/reactor.h"
#include "server/text.h"

namespace sparsefeed::server {
namespace {

namespace event = stream::event;

// The life of one call: read the request, then take an event from the engine and write its frames,
// over and over. The next event is asked for only when the last is on the wire, so a slow client
// holds one batch. At any time exactly one of gRPC and the engine is due to call back.
class StreamReactor final : public grpc::ServerGenericBidiReactor {
 public:
  StreamReactor(Visit visit, Method method, size_t request_limit)
      : visit_(std::move(visit)), method_(method), request_limit_(request_limit) {}

  void start(std::shared_ptr<StreamReactor> self) {
    self_ = std::move(self);
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Finish({grpc::INVALID_ARGUMENT, "the call has no request"});
    try {
      const auto current = visit_.daemon.current();
      open(method_(take_request(buffer_, request_limit_),
                   {visit_.daemon.roots(), current->datasets,
                    visit_.daemon.settings().engine.memory_bytes}));
    } catch (...) {
      end(status_of(std::current_exception()));
    }
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return end(grpc::Status::CANCELLED);
    write_next();
  }

  void OnCancel() override {
    cancelled_ = true;
    if (awaiting_event_.exchange(false)) end(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    subscription_.reset();
    meter_.reset();
    const std::shared_ptr<StreamReactor> last = std::move(self_);
  }

 private:
  void open(Call call) {
    opened_ = std::move(call.opened);
    if (!call.data.empty()) announce(one_line(call.data), call.spec.reading);
    subscription_ = visit_.daemon.engine().open(
        std::move(call.spec), [weak = std::weak_ptr(self_)](const stream::Event& event) {
          const auto self = weak.lock();
          if (self && self->awaiting_event_.exchange(false)) {
            if (self->meter_) self->meter_->note(event);
            std::visit([&](const auto& which) { self->handle(which); }, event);
          }
        });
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

  void await_event() {
    if (meter_) meter_->await();
    awaiting_event_ = true;
    if (!cancelled_) {
      subscription_->request_event();
    } else if (awaiting_event_.exchange(false)) {
      end(grpc::Status::CANCELLED);
    }
  }

  void handle(const event::Opened& opened) { write(to_frames(opened, std::move(opened_))); }
  void handle(const event::WindowReady& ready) { write(to_frames(ready)); }
  void handle(const event::Ended& ended) { end(status_of(ended.error)); }

  void handle(const event::Warning& warning) {
    log::warn("stream {}: {}", visit_.number, warning.message);
    if (const auto& damage = warning.damage)
      visit_.daemon.monitor().note_damage(damage->file, damage->offset, warning.message);
    write(to_frames(warning));
  }

  void handle(const event::Batch& batch) {
    // A stream may outlast its token by days.
    if (const auto refusal = visit_.refusal(Role::kClient)) return end(*refusal);
    ++batches_;
    write(to_frames(batch));
  }

  void write(std::vector<Frame> frames) {
    frames_ = std::move(frames);
    next_frame_ = 0;
    write_next();
  }

  void write_next() {
    if (next_frame_ == frames_.size()) {
      frames_.clear();
      buffer_.Clear();
      return await_event();
    }
    buffer_ = to_buffer(frames_[next_frame_++]);
    StartWrite(&buffer_);
  }

  void end(const grpc::Status& status) {
    if (!visit_.note_failure(status) && logged_)
      log::info("stream {} ended after {} batches", visit_.number, batches_);
    Finish(status);
  }

  const Visit visit_;
  const Method method_;
  const size_t request_limit_;
  std::shared_ptr<StreamReactor> self_;  // until gRPC is done with it
  std::optional<Monitor::Meter> meter_;
  bool logged_ = false;
  uint64_t batches_ = 0;

  std::unique_ptr<stream::Engine::Subscription> subscription_;
  v1::Opened opened_;
  std::vector<Frame> frames_;
  size_t next_frame_ = 0;
  grpc::ByteBuffer buffer_;

  // Whoever clears this goes on with the call: the event, or the cancellation.
  std::atomic<bool> awaiting_event_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace

grpc::ServerGenericBidiReactor* start_stream(Visit visit, Method method, size_t request_limit) {
  const auto reactor = std::make_shared<StreamReactor>(std::move(visit), method, request_limit);
  reactor->start(reactor);
  return reactor.get();
}

}  // namespace sparsefeed::server
