#include "server/rpc_server.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <map>

#include "base/cpu.h"
#include "server/calls.h"
#include "server/frames.h"
#include "sparsefeed/v1/service.pb.h"

namespace sparsefeed::server {
namespace {

namespace event = stream::event;

constexpr int kLargestRequest = 128 << 20;
constexpr std::string_view kService = "/sparsefeed.v1.Feed/";

Method find_method(std::string_view name) {
  static const std::map<std::string_view, Method> methods = {
      {"StreamPositions", stream_positions},
      {"FeaturesFromFens", features_from_fens},
      {"StreamTiles", stream_tiles},
      {"StreamClusters", stream_clusters},
      {"LoadContainer", load_container},
      {"LoadNag", load_nag},
      {"Describe", describe_hdf5},
      {"StreamFens", stream_fens},
      {"JoinJob", join_job},
  };
  const auto found = methods.find(name);
  return found == methods.end() ? nullptr : found->second;
}

grpc::StatusCode code_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidArgument:
      return grpc::INVALID_ARGUMENT;
    case ErrorKind::kNotFound:
      return grpc::NOT_FOUND;
    case ErrorKind::kForbidden:
      return grpc::PERMISSION_DENIED;
    case ErrorKind::kMismatch:
      return grpc::FAILED_PRECONDITION;
    case ErrorKind::kDamaged:
      return grpc::DATA_LOSS;
    case ErrorKind::kLimit:
      return grpc::RESOURCE_EXHAUSTED;
    case ErrorKind::kIo:
      return grpc::ABORTED;
    case ErrorKind::kUnavailable:
      return grpc::UNAVAILABLE;
    case ErrorKind::kInternal:
      break;
  }
  return grpc::INTERNAL;
}

grpc::Status status_of(const std::exception_ptr& failure) {
  if (!failure) return grpc::Status::OK;
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return {code_of(error.kind()), presentable(error.what())};
  } catch (const std::bad_alloc&) {
    return {grpc::RESOURCE_EXHAUSTED, "the server ran out of memory; lower its --memory"};
  } catch (const std::exception& error) {
    return {grpc::INTERNAL, presentable(error.what())};
  }
}

grpc::ByteBuffer to_buffer(const Frame& frame) {
  using Owner = std::shared_ptr<const void>;
  std::vector<grpc::Slice> slices = {grpc::Slice(frame.head)};
  for (const std::span<const uint8_t> bytes : frame.rest) {
    slices.emplace_back(
        const_cast<uint8_t*>(bytes.data()), bytes.size(),
        [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(frame.owner));
  }
  return {slices.data(), slices.size()};
}

std::string to_string(grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  if (buffer.Dump(&slices).ok()) {
    for (const grpc::Slice& slice : slices) bytes.append(slice.begin(), slice.end());
  }
  buffer.Clear();
  return bytes;
}

v1::ServerStatus describe(const stream::Engine::Options& options,
                          const stream::Engine::Status& now) {
  v1::ServerStatus status;
  status.set_version(SPARSEFEED_VERSION);
  status.set_cpu_level(std::string(to_string(cpu_level())));
  status.set_workers(options.workers);
  status.set_streams(now.streams);
  status.set_windows_computed(now.windows_computed);
  status.set_batches_built(now.batches_built);
  status.set_batches_delivered(now.batches_delivered);
  status.set_memory_budget_bytes(options.memory_bytes);
  status.set_reserved_bytes(now.reserved_bytes);
  status.set_cached_bytes(now.cached_bytes);
  status.set_bytes_in_use(now.bytes_in_use);
  return status;
}

// The life of one call: read the request, then take an event from the engine and write its frames,
// over and over. The next event is asked for only when the last is on the wire, so a slow client
// holds one batch. At any time exactly one of gRPC and the engine is due to call back.
class Reactor final : public grpc::ServerGenericBidiReactor {
 public:
  static Reactor* start(grpc::GenericCallbackServerContext& context, const Roots& roots,
                        stream::Engine& engine) {
    const auto reactor = std::make_shared<Reactor>(context, roots, engine);
    reactor->self_ = reactor;
    reactor->StartRead(&reactor->buffer_);
    return reactor.get();
  }

  Reactor(grpc::GenericCallbackServerContext& context, const Roots& roots, stream::Engine& engine)
      : context_(context), roots_(roots), engine_(engine) {}

  void OnReadDone(bool ok) override {
    if (!ok) return Finish({grpc::INVALID_ARGUMENT, "the call has no request"});
    const std::string_view path = context_.method();
    const std::string_view name = path.starts_with(kService) ? path.substr(kService.size()) : "";
    if (name == "GetStatus") return send_status();
    const Method method = find_method(name);
    if (method == nullptr) {
      return Finish({grpc::UNIMPLEMENTED, fmt::format("sparsefeed {} has no method {}",
                                                      SPARSEFEED_VERSION, quote(path))});
    }
    try {
      open(method(to_string(buffer_), roots_));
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
    const std::shared_ptr<Reactor> last = std::move(self_);
  }

 private:
  void send_status() {
    engine_.status([this](const stream::Engine::Status& now) {
      buffer_ = to_buffer({.head = describe(engine_.options(), now).SerializeAsString()});
      StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
    });
  }

  void open(Call call) {
    opened_ = std::move(call.opened);
    if (!call.summary.empty()) {
      logged_ = true;
      spdlog::info("stream {} for {}: {}", number_, context_.peer(), call.summary);
    }
    subscription_ = engine_.open(
        std::move(call.spec), [weak = std::weak_ptr(self_)](const stream::Event& event) {
          const auto self = weak.lock();
          if (self && self->awaiting_event_.exchange(false)) {
            std::visit([&](const auto& which) { self->handle(which); }, event);
          }
        });
    await_event();
  }

  void await_event() {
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
    spdlog::warn("stream {}: {}", number_, warning.message);
    write(to_frames(warning));
  }

  void handle(const event::Batch& batch) {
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
    const auto code = status.error_code();
    if (code != grpc::OK && code != grpc::CANCELLED && code != grpc::UNAVAILABLE) {
      spdlog::warn("stream {} failed: {}", number_, status.error_message());
    } else if (logged_) {
      spdlog::info("stream {} ended after {} batches", number_, batches_);
    }
    Finish(status);
  }

  static uint64_t next_number() {
    static std::atomic<uint64_t> calls = 0;
    return ++calls;
  }

  grpc::GenericCallbackServerContext& context_;
  const Roots& roots_;
  stream::Engine& engine_;
  std::shared_ptr<Reactor> self_;  // until gRPC is done with it
  const uint64_t number_ = next_number();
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

class Service final : public grpc::CallbackGenericService {
 public:
  Service(const Roots& roots, stream::Engine& engine) : roots_(roots), engine_(engine) {}

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    return Reactor::start(*context, roots_, engine_);
  }

 private:
  const Roots& roots_;
  stream::Engine& engine_;
};

}  // namespace

struct RpcServer::Impl {
  Impl(const Roots& roots, stream::Engine& engine) : service(roots, engine) {}

  Service service;
  std::unique_ptr<grpc::Server> server;
  std::string address;
};

RpcServer::RpcServer(const Address& address, std::chrono::milliseconds keepalive,
                     const Roots& roots, stream::Engine& engine)
    : impl_(std::make_unique<Impl>(roots, engine)) {
  address.require_free();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(address.to_string(), grpc::InsecureServerCredentials(), &port);
  builder.RegisterCallbackGenericService(&impl_->service);
  builder.SetMaxReceiveMessageSize(kLargestRequest);
  // By default a second server could bind the same port, and would get half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // A paused trainer sends nothing but pings, for hours. gRPC's defaults would hang up on it.
  const auto milliseconds = static_cast<int>(keepalive.count());
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, milliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, milliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  impl_->server = builder.BuildAndStart();
  if (!impl_->server || port == 0) fail(ErrorKind::kIo, "cannot listen on {}", address.to_string());
  impl_->address = address.with_port(port).to_string();
}

RpcServer::~RpcServer() = default;

const std::string& RpcServer::address() const { return impl_->address; }

void RpcServer::shut_down(std::chrono::milliseconds grace) {
  impl_->server->Shutdown(std::chrono::system_clock::now() + grace);
}

}  // namespace sparsefeed::server
