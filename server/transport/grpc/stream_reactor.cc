#include "server/transport/grpc/exchange.h"

namespace sparsefeed::server {
namespace {

// It owns itself until gRPC is done with it.
class StreamReactor final : public grpc::ServerGenericBidiReactor, private Wire {
 public:
  StreamReactor(const Visit& visit, Method method, size_t request_limit,
                std::unique_ptr<SharedMemory::Offer> offer)
      : request_limit_(request_limit),
        exchange_(make_exchange(*this, visit, method, std::move(offer))),
        entry_(visit.watch([this](const grpc::Status& status) {
          exchange_->on_refusal(status.error_message());
        })) {
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Finish({grpc::INVALID_ARGUMENT, "the call has no request"});
    exchange_->on_request([this] { return take_request(buffer_, request_limit_); });
  }

  void OnWriteDone(bool ok) override {
    buffer_.Clear();
    exchange_->on_sent(ok ? 1 : 0);
  }

  void OnCancel() override { exchange_->on_cancel(); }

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

  void finish(int code, const std::string& message) override {
    Finish({static_cast<grpc::StatusCode>(code), message});
  }

  const size_t request_limit_;
  const std::shared_ptr<Listener> exchange_;
  grpc::ByteBuffer buffer_;
  const OpenCalls::Entry entry_;
};

}  // namespace

grpc::ServerGenericBidiReactor* start_stream(const Visit& visit, Method method,
                                             size_t request_limit,
                                             std::unique_ptr<SharedMemory::Offer> offer) {
  return new StreamReactor(visit, method, request_limit, std::move(offer));
}

}  // namespace sparsefeed::server
