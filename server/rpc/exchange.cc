#include <atomic>

#include "server/log.h"
#include "server/rpc/reactor.h"
#include "server/sharing/shared_memory.h"
#include "server/text.h"

namespace sparsefeed::server {
namespace {

namespace event = stream::event;

// The life of one call: read the request, then take an event from the engine and write its frames,
// over and over. The next event is asked for only when the last is on the wire, so a slow client
// holds one batch. At any time exactly one of gRPC, the engine and the shared memory is due to call
// back.
class StreamReactor final : public grpc::ServerGenericBidiReactor {
 public:
  StreamReactor(Visit visit, Method method, size_t request_limit, SharedMemory* sharing)
      : visit_(std::move(visit)),
        method_(method),
        request_limit_(request_limit),
        sharing_(sharing) {}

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
    if (awaiting_.exchange(false)) end(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    subscription_.reset();
    offer_.reset();
    meter_.reset();
    const std::shared_ptr<StreamReactor> last = std::move(self_);
  }

 private:
  void open(Call call) {
    opened_ = std::move(call.opened);
    if (sharing_ != nullptr && !call.spec.reading.hold_window) offer_ = sharing_->offer();
    if (offer_) offer_->describe(*opened_.mutable_shared_memory());
    if (!call.data.empty()) announce(one_line(call.data), call.spec.reading);
    subscription_ = visit_.daemon.engine().open(
        std::move(call.spec), [weak = std::weak_ptr(self_)](const stream::Event& event) {
          const auto self = weak.lock();
          if (self && self->awaiting_.exchange(false)) {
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

  // `ask` has another thread call back, unless the call has been cancelled.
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
    await([this] { subscription_->request_event(); });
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
    if (offer_ && offer_->wants(frames_[next_frame_])) return await([this] { share_next(); });
    send(frames_[next_frame_++]);
  }

  void share_next() {
    offer_->put(std::span(frames_).subspan(next_frame_),
                [weak = std::weak_ptr(self_)](size_t taken, const Frame& instead) {
                  const auto self = weak.lock();
                  if (!self || !self->awaiting_.exchange(false)) return;
                  self->next_frame_ += taken;
                  taken > 0 ? self->send(instead) : self->write_next();
                });
  }

  void send(const Frame& frame) {
    buffer_ = to_buffer(frame);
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
  SharedMemory* const sharing_;
  std::shared_ptr<StreamReactor> self_;  // until gRPC is done with it
  std::optional<Monitor::Meter> meter_;
  bool logged_ = false;
  uint64_t batches_ = 0;

  std::unique_ptr<stream::Engine::Subscription> subscription_;
  std::unique_ptr<SharedMemory::Offer> offer_;
  v1::Opened opened_;
  std::vector<Frame> frames_;
  size_t next_frame_ = 0;
  grpc::ByteBuffer buffer_;

  // Whoever clears this goes on with the call: the thread that was asked, or the cancellation.
  std::atomic<bool> awaiting_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace

grpc::ServerGenericBidiReactor* start_stream(Visit visit, Method method, size_t request_limit,
                                             SharedMemory* sharing) {
  const auto reactor =
      std::make_shared<StreamReactor>(std::move(visit), method, request_limit, sharing);
  reactor->start(reactor);
  return reactor.get();
}

}  // namespace sparsefeed::server
