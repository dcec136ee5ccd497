#include "server/rpc/rpc_server.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <map>
#include <variant>

#include "server/address.h"
#include "server/rpc/library_logs.h"
#include "server/rpc/queries.h"
#include "server/rpc/reactor.h"
#include "server/text.h"

namespace sparsefeed::server {
namespace {

constexpr size_t kLargestRequest = 128 << 20;
constexpr size_t kLargestQuery = 64 << 10;

struct Route {
  struct Conversation {
    Query query;  // for each message that the client sends
  };
  struct HealthWatch {};

  std::variant<Method, Query, Conversation, HealthWatch> handler;
  Role role = Role::kClient;
};

const Route* find_route(const std::string& path) {
  static const std::string feed = "/sparsefeed.v1.Feed/";
  static const std::map<std::string, Route> routes = {
      {feed + "StreamPositions", {stream_positions}},
      {feed + "StreamFens", {stream_fens}},
      {feed + "FeaturesFromFens", {features_from_fens}},
      {feed + "StreamTiles", {stream_tiles}},
      {feed + "StreamClusters", {stream_clusters}},
      {feed + "LoadContainer", {load_container}},
      {feed + "LoadNag", {load_nag}},
      {feed + "Describe", {describe_hdf5}},
      {feed + "JoinJob", {join_job}},
      {feed + "ListDatasets", {list_datasets}},
      {feed + "GetStatus", {get_status}},
      {feed + "ListKernels", {list_kernels}},
      {feed + "SwitchKernel", {switch_kernel, Role::kAdmin}},
      {"/grpc.health.v1.Health/Check", {check_health}},
      {"/grpc.health.v1.Health/Watch", {Route::HealthWatch{}}},
      {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", {Route::Conversation{reflect}}},
      {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
       {Route::Conversation{reflect}}},
  };
  const auto found = routes.find(path);
  return found == routes.end() ? nullptr : &found->second;
}

// It reads nothing, so a stranger's request is never taken in.
class RefusingReactor final : public grpc::ServerGenericBidiReactor {
 public:
  RefusingReactor(const Visit& visit, const grpc::Status& status) {
    visit.note_failure(status);
    Finish(status);
  }

  void OnDone() override { delete this; }
};

class QueryReactor final : public grpc::ServerGenericBidiReactor {
 public:
  QueryReactor(Visit visit, Query query, bool repeated)
      : visit_(std::move(visit)), query_(query), repeated_(repeated) {
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok)
      return Finish(repeated_ ? grpc::Status::OK
                              : grpc::Status(grpc::INVALID_ARGUMENT, "the call has no request"));
    try {
      query_(
          take_request(buffer_, kLargestQuery), visit_.daemon, [this](const std::string& response) {
            buffer_ = to_buffer({.head = response});
            repeated_ ? StartWrite(&buffer_) : StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
          });
    } catch (...) {
      const grpc::Status status = status_of(std::current_exception());
      visit_.note_failure(status);
      Finish(status);
    }
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::CANCELLED);
    buffer_.Clear();
    StartRead(&buffer_);
  }

  void OnDone() override { delete this; }

 private:
  const Visit visit_;
  const Query query_;
  const bool repeated_;
  grpc::ByteBuffer buffer_;
};

// Sends the server's health, and then its only change: to NOT_SERVING, when it stops.
class WatchReactor final : public grpc::ServerGenericBidiReactor {
 public:
  explicit WatchReactor(Daemon& daemon) : daemon_(daemon) {}

  void start(std::shared_ptr<WatchReactor> self) {
    self_ = std::move(self);
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Finish({grpc::INVALID_ARGUMENT, "the call has no request"});
    try {
      request_ = take_request(buffer_, kLargestQuery);
      buffer_ = to_buffer({.head = health_of(request_, daemon_.is_ready())});
      StartWrite(&buffer_);
    } catch (...) {
      Finish(status_of(std::current_exception()));
    }
  }

  void OnWriteDone(bool /*ok*/) override {
    idle_ = true;
    if (cancelled_ || !daemon_.is_ready()) end();
  }

  void OnCancel() override {
    cancelled_ = true;
    end();
  }

  void OnDone() override { const std::shared_ptr<WatchReactor> last = std::move(self_); }

  void end() {
    if (!idle_.exchange(false)) return;
    if (cancelled_) return Finish(grpc::Status::CANCELLED);
    buffer_ = to_buffer({.head = health_of(request_, false)});
    StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
  }

 private:
  Daemon& daemon_;
  std::shared_ptr<WatchReactor> self_;  // until gRPC is done with it
  std::string request_;
  grpc::ByteBuffer buffer_;
  std::atomic<bool> idle_ = false;  // whoever clears it ends the call
  std::atomic<bool> cancelled_ = false;
};

Credentials credentials_of(const grpc::GenericCallbackServerContext& context) {
  Credentials credentials;
  const auto header = context.client_metadata().find("authorization");
  if (header != context.client_metadata().end())
    credentials.take_authorization({header->second.data(), header->second.size()});
  if (const auto peer = context.auth_context()) {
    for (const grpc::string_ref& pem : peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME))
      credentials.certificate_expiry = expiry_of_pem({pem.data(), pem.size()});
  }
  return credentials;
}

class Service final : public grpc::CallbackGenericService {
 public:
  explicit Service(Daemon& daemon) : daemon_(daemon) {}

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    Visit visit{daemon_, ++calls_, one_line(context->peer()), credentials_of(*context)};
    const Route* route = find_route(context->method());
    if (const auto refusal = visit.refusal(route ? route->role : Role::kClient))
      return new RefusingReactor(visit, *refusal);
    if (route == nullptr) {
      return new RefusingReactor(
          visit, {grpc::UNIMPLEMENTED, fmt::format("sparsefeed {} has no method {}",
                                                   SPARSEFEED_VERSION, quote(context->method()))});
    }
    if (const auto* method = std::get_if<Method>(&route->handler))
      return start_stream(std::move(visit), *method, kLargestRequest);
    if (const auto* query = std::get_if<Query>(&route->handler))
      return new QueryReactor(std::move(visit), *query, false);
    if (const auto* conversation = std::get_if<Route::Conversation>(&route->handler))
      return new QueryReactor(std::move(visit), conversation->query, true);
    return start_watch(visit);
  }

  void end_watches() {
    std::unique_lock lock(mutex_);
    const auto watches = std::exchange(watches_, {});
    lock.unlock();
    for (const auto& watch : watches) {
      if (const auto reactor = watch.lock()) reactor->end();
    }
  }

 private:
  grpc::ServerGenericBidiReactor* start_watch(const Visit& visit) {
    const std::lock_guard lock(mutex_);
    std::erase_if(watches_, [](const auto& watch) { return watch.expired(); });
    if (const size_t most = daemon_.settings().engine.max_streams; watches_.size() >= most) {
      return new RefusingReactor(visit, {grpc::RESOURCE_EXHAUSTED,
                                         fmt::format("{} health watches are open already", most)});
    }
    const auto reactor = std::make_shared<WatchReactor>(daemon_);
    reactor->start(reactor);
    watches_.push_back(reactor);
    return reactor.get();
  }

  Daemon& daemon_;
  std::atomic<uint64_t> calls_ = 0;
  std::mutex mutex_;  // guards `watches_`
  std::vector<std::weak_ptr<WatchReactor>> watches_;
};

std::shared_ptr<grpc::ServerCredentials> server_credentials(const std::optional<Tls>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls->client_authorities.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                      : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls->client_authorities;
  options.pem_key_cert_pairs.push_back({tls->private_key, tls->certificates});
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct RpcServer::Impl {
  explicit Impl(Daemon& daemon) : service(daemon) {}

  Service service;
  std::unique_ptr<grpc::Server> server;
  std::string address;
};

RpcServer::RpcServer(Daemon& daemon) : impl_(std::make_unique<Impl>(daemon)) {
  capture_library_logs();
  const Address address(daemon.settings().listen);
  address.require_free();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(address.to_string(), server_credentials(daemon.tls()), &port);
  builder.RegisterCallbackGenericService(&impl_->service);
  builder.SetMaxReceiveMessageSize(kLargestRequest);
  // gRPC would inflate a request before it looks at the size.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  // By default a second server could bind the same port, and would get half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // A paused trainer sends nothing but pings, for hours. gRPC's defaults would hang up on it.
  const auto milliseconds = static_cast<int>(daemon.settings().keepalive_seconds * 1000);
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
  impl_->service.end_watches();
  impl_->server->Shutdown(std::chrono::system_clock::now() + grace);
}

}  // namespace sparsefeed::server
