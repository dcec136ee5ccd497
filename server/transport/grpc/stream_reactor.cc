#include "server/transport/grpc/conversions.h"
#include "server/transport/grpc/reactors.h"

namespace sparsefeed::server {
namespace {

// gRPC as the Wire of a stream call.
class StreamReactor final : public Reactor, private Wire {
 public:
  StreamReactor(const GrpcCall& call, Method method, std::unique_ptr<WireOffer> offer)
      : listener_(make_stream_call(*this, call.context, std::move(method), std::move(offer))),
        entry_(call.watch_credentials(
            [this](const Refusal& refusal) { listener_->on_refusal(refusal.reason); })) {
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Finish({grpc::INVALID_ARGUMENT, "the call has no request"});
    listener_->on_request([this] { return take_request(buffer_, kLargestRequest); });
  }

  void OnWriteDone(bool ok) override {
    buffer_.Clear();
    listener_->on_sent(ok ? 1 : 0);
  }

  void OnCancel() override { listener_->on_cancel(); }

  void OnDone() override { delete this; }

 private:
  void send(std::span<const Frame> frames, Then then) override {
    buffer_ = to_buffer(frames.front());
    // gRPC's buffer hint is no good for kSendMore: a call's first write would never complete.
    if (then == Then::kFinish && frames.size() == 1) {
      StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
    } else {
      StartWrite(&buffer_);
    }
  }

  void finish(const CallStatus& status) override { Finish(to_grpc(status)); }

  const std::shared_ptr<Listener> listener_;
  grpc::ByteBuffer buffer_;
  const OpenCalls::Entry entry_;
};

}  // namespace

Reactor* start_stream(const GrpcCall& call, Method method, std::unique_ptr<WireOffer> offer) {
  return new StreamReactor(call, std::move(method), std::move(offer));
}

}  // namespace sparsefeed::server
