#include "server/service/calls/stream_call.h"

#include <atomic>
#include <mutex>

#include "server/base/log.h"
#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

namespace event = stream::event;

using Clock = std::chrono::steady_clock;
using Then = Wire::Then;

constexpr std::chrono::seconds kProgressLogInterval{10};

// Takes the request, then takes an event from the engine and writes its frames, over and over. The
// next event is asked for only when the last is on the wire, so a slow client holds one batch. At
// any time exactly one of the wire, the engine and the offer is due to call back.
class StreamCall final : public Wire::Listener, public std::enable_shared_from_this<StreamCall> {
 public:
  StreamCall(Wire& wire, CallContext context, Method method, std::unique_ptr<WireOffer> offer)
      : wire_(&wire),
        context_(std::move(context)),
        method_(std::move(method)),
        offer_(std::move(offer)) {}

  void on_request(const std::function<std::string()>& take) override {
    try {
      const auto current = context_.daemon.current();
      open(method_(take(), context_.daemon.catalog(current->datasets)));
    } catch (...) {
      end(status_of(std::current_exception()));
    }
  }

  void on_sent(size_t count) override {
    if (count == 0) return end({StatusCode::kCancelled});
    next_frame_ += count;
    write_next();
  }

  void on_cancel() override {
    cancelled_ = true;
    if (awaiting_.exchange(false)) {
      end({StatusCode::kCancelled});
    } else if (offer_) {
      offer_->break_off();
    }
  }

  void on_refusal(const std::string& reason) override {
    if (!stop({StatusCode::kUnauthenticated, reason}) && offer_) offer_->break_off();
  }

 private:
  void open(CallPlan plan) {
    const stream::Reading& reading = plan.spec.reading;
    opened_ = std::move(plan.opened);
    is_stream_ = plan.is_stream();
    is_single_ = plan.is_single;
    has_order_key_ = !reading.order_key.empty();
    sends_progress_ = plan.sends_progress;
    if (offer_ && !reading.hold_window) offer_->describe(opened_);
    if (is_stream_) announce(plan);
    auto subscription = context_.daemon.engine().open(
        std::move(plan.spec),
        [weak = weak_from_this()](const stream::Event& event) {
          const auto self = weak.lock();
          if (self && self->awaiting_.exchange(false)) {
            if (self->meter_) self->meter_->note(event);
            std::visit([&](const auto& which) { self->handle(which); }, event);
          }
        },
        meter_ ? meter_->account() : std::make_shared<stream::Account>(context_.user));
    if (const std::lock_guard lock(mutex_); !refusal_) subscription_ = std::move(subscription);
    await_event();
  }

  // Makes the stream known to the monitor.
  void announce(const CallPlan& plan) {
    const stream::Reading& reading = plan.spec.reading;
    StreamLabel label{.number = context_.number,
                      .name = context_.stream_name,
                      .user = context_.user,
                      .job = context_.job,
                      .peer = context_.peer,
                      .data = one_line(plan.data),
                      .unit = plan.unit,
                      .batching = reading.batching,
                      .first_window = reading.start.window,
                      .is_replica_share = reading.batch_limit || reading.hold_window};
    // Without a name, only the connection and the data tell which short calls belong together. No
    // name that a client gives has a line break.
    if (label.name.empty()) {
      label.name = label.is_replica_share ? fmt::format("{}\n{}", label.peer, label.data)
                                          : fmt::format("\n{}", label.number);
    }
    for (const std::string& line : plan.expressions) label.expressions.push_back(one_line(line));
    meter_.emplace(context_.daemon.monitor(), label,
                   [weak = weak_from_this()](const CallStatus& status) {
                     if (const auto self = weak.lock()) self->stop(status);
                   });
    number_ = meter_->number();
    opened_.set_stream_number(number_);
  }

  // Gives up the stream's memory at once. False if a send is under way: the call then ends after
  // it.
  bool stop(const CallStatus& status) {
    {
      const std::lock_guard lock(mutex_);
      refusal_ = status;
      subscription_.reset();
    }
    cancelled_ = true;
    if (!awaiting_.exchange(false)) return false;
    end(status);
    return true;
  }

  // Runs `ask`, which has another thread call back, unless the call has been cancelled. The call
  // may end on another thread meanwhile, so what `ask` uses must last as long as this object.
  void await(const auto& ask) {
    awaiting_ = true;
    if (!cancelled_) {
      ask();
    } else if (awaiting_.exchange(false)) {
      end({StatusCode::kCancelled});
    }
  }

  void await_event() {
    if (meter_) meter_->await();
    await([this] {
      const std::lock_guard lock(mutex_);
      if (subscription_) subscription_->request_event();
    });
  }

  void handle(const event::Progressed& progressed) {
    if (const Clock::time_point now = Clock::now(); now >= next_progress_log_) {
      next_progress_log_ = now + kProgressLogInterval;
      log::info(subject(), "stream {} is opening: {}", number_, progress_text(progressed.progress));
    }
    // A client that has not asked for progress would take the frame for a broken protocol.
    sends_progress_ ? write(to_frames(progressed)) : await_event();
  }

  void handle(const event::Opened& opened) {
    if (is_stream_) opened_.set_order_key(opened.key);
    if (!has_order_key_) *opened_.mutable_identity() = to_message(opened.identity);
    write(to_frames(opened.outline, std::move(opened_)),
          is_single_ ? Then::kSendMore : Then::kWait);
  }

  void handle(const event::WindowReady& ready) { write(to_frames(ready)); }
  void handle(const event::Ended& ended) { end(status_of(ended.error)); }

  void handle(const event::Warning& warning) {
    log::warn(subject(), "stream {}: {}", number_, warning.message);
    if (const auto& damage = warning.damage)
      context_.daemon.monitor().note_damage(damage->file, damage->offset, warning.message);
    write(to_frames(warning));
  }

  void handle(const event::Batch& batch) {
    // The next review of open calls may be a second away.
    if (const auto refusal = context_.refusal(Role::kClient)) return end(*refusal);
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
    if (offer_ && offer_->is_accepted()) return await([this] { move_to_offered_wire(); });
    // A call that has moved has two wires to finish, which only `end` does.
    wire_->send(std::span(frames_).subspan(next_frame_),
                first_wire_ != nullptr ? Then::kWait : after_frames_);
  }

  void move_to_offered_wire() {
    offer_->move(shared_from_this(), [this](Wire* offered) {
      if (!awaiting_.exchange(false)) return false;
      if (offered == nullptr) {
        write_next();
        return false;
      }
      if (meter_) meter_->note_shared_memory();
      first_wire_ = std::exchange(wire_, offered);
      frames_.insert(frames_.begin() + static_cast<ptrdiff_t>(next_frame_), moved_frame());
      first_wire_->send({&frames_[next_frame_], 1}, Then::kWait);
      return true;
    });
  }

  void end(CallStatus status) {
    if (const std::lock_guard lock(mutex_); refusal_) status = *refusal_;
    context_.note_ending(status, subject().stream);
    // Finishing the last wire may destroy this object.
    Wire* const other = first_wire_;
    wire_->finish(status);
    if (other != nullptr) other->finish(status);
  }

  log::Subject subject() const { return context_.subject(meter_ ? number_ : 0); }

  Wire* wire_;
  Wire* first_wire_ = nullptr;  // set once the call has moved; gRPC's pings still watch the client
  const CallContext context_;
  const Method method_;
  const std::unique_ptr<WireOffer> offer_;

  // From the plan.
  v1::Opened opened_;
  bool is_stream_ = false;
  bool is_single_ = false;
  bool has_order_key_ = false;
  bool sends_progress_ = false;

  // For the operator.
  std::optional<Monitor::Meter> meter_;
  uint64_t number_ = context_.number;  // or that of its stream's first call
  Clock::time_point next_progress_log_;

  // The event that is being written.
  std::vector<Frame> frames_;
  size_t next_frame_ = 0;
  Then after_frames_ = Then::kWait;

  std::mutex mutex_;  // guards the two below against `stop`
  std::unique_ptr<stream::Engine::Subscription> subscription_;
  std::optional<CallStatus> refusal_;

  // Whoever clears `awaiting_` goes on with the call: the thread that was asked, or a cancellation.
  std::atomic<bool> awaiting_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace

std::shared_ptr<Wire::Listener> make_stream_call(Wire& wire, CallContext context, Method method,
                                                 std::unique_ptr<WireOffer> offer) {
  return std::make_shared<StreamCall>(wire, std::move(context), std::move(method),
                                      std::move(offer));
}

}  // namespace sparsefeed::server
