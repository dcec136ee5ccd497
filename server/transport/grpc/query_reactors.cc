#include <atomic>

#include "server/transport/grpc/conversions.h"
#include "server/transport/grpc/reactors.h"

namespace sparsefeed::server {
namespace {

constexpr size_t kLargestQuery = 64 << 10;

class RefusingReactor final : public Reactor {
 public:
  RefusingReactor(const CallContext& context, const CallStatus& status) {
    context.note_ending(status);
    Finish(to_grpc(status));
  }

  void OnDone() override { delete this; }
};

class QueryReactor final : public Reactor {
 public:
  QueryReactor(const GrpcCall& call, Query query, bool repeated)
      : context_(call.context),
        query_(query),
        repeated_(repeated),
        entry_(call.watch_credentials()) {
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok)
      return Finish(repeated_ ? grpc::Status::OK
                              : grpc::Status(grpc::INVALID_ARGUMENT, "the call has no request"));
    try {
      query_(take_request(buffer_, kLargestQuery), context_, [this](const std::string& response) {
        buffer_ = to_buffer({.head = response});
        repeated_ ? StartWrite(&buffer_) : StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
      });
    } catch (...) {
      const CallStatus status = status_of(std::current_exception());
      context_.note_ending(status);
      Finish(to_grpc(status));
    }
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::CANCELLED);
    buffer_.Clear();
    StartRead(&buffer_);
  }

  void OnDone() override { delete this; }

 private:
  const CallContext context_;
  const Query query_;
  const bool repeated_;
  grpc::ByteBuffer buffer_;
  const OpenCalls::Entry entry_;
};

}  // namespace

OpenCalls::Entry GrpcCall::watch_credentials(std::function<void(const Refusal&)> end) const {
  return {context.daemon.open_calls(), context.credentials,
          [call = handle, end = std::move(end)](const Refusal& refusal) mutable {
            end ? std::exchange(end, nullptr)(refusal) : call->TryCancel();
          }};
}

Reactor* refuse_call(const CallContext& context, const CallStatus& status) {
  return new RefusingReactor(context, status);
}

Reactor* start_query(const GrpcCall& call, Query query, bool repeated) {
  return new QueryReactor(call, query, repeated);
}

// Sends the server's health, and then its only change: to NOT_SERVING, when it stops.
class HealthWatches::Watch final : public Reactor {
 public:
  explicit Watch(const GrpcCall& call)
      : daemon_(call.context.daemon), entry_(new auto(call.watch_credentials())) {}

  void start(std::shared_ptr<Watch> self) {
    self_ = std::move(self);
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Finish({grpc::INVALID_ARGUMENT, "the call has no request"});
    try {
      request_ = take_request(buffer_, kLargestQuery);
      buffer_ = to_buffer({.head = health_of(request_, !daemon_.is_stopping())});
      StartWrite(&buffer_);
    } catch (...) {
      Finish(to_grpc(status_of(std::current_exception())));
    }
  }

  void OnWriteDone(bool /*ok*/) override {
    idle_ = true;
    if (cancelled_ || daemon_.is_stopping()) end();
  }

  void OnCancel() override {
    cancelled_ = true;
    end();
  }

  void OnDone() override {
    entry_.reset();
    const std::shared_ptr<Watch> last = std::move(self_);
  }

  void end() {
    if (!idle_.exchange(false)) return;
    if (cancelled_) return Finish(grpc::Status::CANCELLED);
    buffer_ = to_buffer({.head = health_of(request_, false)});
    StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
  }

 private:
  Daemon& daemon_;
  std::unique_ptr<OpenCalls::Entry> entry_;
  std::shared_ptr<Watch> self_;  // set until gRPC is done with the call
  std::string request_;
  grpc::ByteBuffer buffer_;
  std::atomic<bool> idle_ = false;  // no write is under way; whoever clears it ends the call
  std::atomic<bool> cancelled_ = false;
};

Reactor* HealthWatches::start(const GrpcCall& call) {
  const std::lock_guard lock(mutex_);
  std::erase_if(watches_, [](const auto& watch) { return watch.expired(); });
  if (const size_t most = call.context.daemon.settings().engine.max_streams;
      watches_.size() >= most) {
    return refuse_call(call.context, {StatusCode::kResourceExhausted,
                                      fmt::format("{} health watches are open already", most)});
  }
  const auto reactor = std::make_shared<Watch>(call);
  reactor->start(reactor);
  watches_.push_back(reactor);
  return reactor.get();
}

void HealthWatches::end_all() {
  std::unique_lock lock(mutex_);
  const auto watches = std::exchange(watches_, {});
  lock.unlock();
  for (const auto& watch : watches) {
    if (const auto reactor = watch.lock()) reactor->end();
  }
}

}  // namespace sparsefeed::server
