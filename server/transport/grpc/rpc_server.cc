#include "server/transport/grpc/rpc_server.h"

#include <grpc/grpc_security_constants.h>
#include <grpcpp/grpcpp.h>
#include <sys/stat.h>

#include <atomic>
#include <map>
#include <variant>

#include "server/base/text.h"
#include "server/settings/address.h"
#include "server/settings/certificates.h"
#include "server/transport/grpc/accepted_sockets.h"
#include "server/transport/grpc/exchange.h"
#include "server/transport/grpc/library_logs.h"
#include "server/transport/grpc/query_reactors.h"
#include "server/transport/shared_memory/shared_memory.h"

namespace sparsefeed::server {
namespace {

constexpr size_t kLargestRequest = 128 << 20;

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

Credentials credentials_of(const grpc::GenericCallbackServerContext& context,
                           std::string_view peer) {
  // Where the user matters, the mode of a Unix socket has kept the others out.
  Credentials credentials{.user =
                              peer.starts_with("unix:") ? PeerUser::kOwn : user_of_tcp_peer(peer)};
  const auto header = context.client_metadata().find("authorization");
  if (header != context.client_metadata().end())
    credentials.take_authorization({header->second.data(), header->second.size()});
  if (const auto tls = context.auth_context()) {
    for (const grpc::string_ref& pem : tls->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME)) {
      if (const auto facts = first_certificate_facts({pem.data(), pem.size()}))
        credentials.certificate_expiry = facts->expiry;
    }
  }
  return credentials;
}

std::optional<grpc::Status> refusal_of(const Visit& visit, const Route* route,
                                       const std::string& path) {
  if (auto refusal = visit.refusal(route ? route->role : Role::kClient)) return refusal;
  if (route != nullptr) return std::nullopt;
  return grpc::Status(grpc::UNIMPLEMENTED, fmt::format("sparsefeed {} has no method {}",
                                                       SPARSEFEED_VERSION, quote(path)));
}

std::chrono::milliseconds keepalive_of(const Daemon& daemon) {
  return std::chrono::milliseconds(static_cast<int>(daemon.settings().keepalive_seconds * 1000));
}

class Service final : public grpc::CallbackGenericService {
 public:
  explicit Service(Daemon& daemon)
      : daemon_(daemon), sharing_(daemon.settings().shared_memory(), keepalive_of(daemon)) {}

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    const std::string peer = context->peer();
    Visit visit{daemon_, ++calls_, one_line(peer), credentials_of(*context, peer), context};
    const Route* route = find_route(context->method());
    if (const auto refusal = refusal_of(visit, route, context->method()))
      return refuse_call(visit, *refusal);
    if (const auto* method = std::get_if<Method>(&route->handler)) {
      auto offer = is_on_this_machine(visit.peer) ? sharing_.offer(host_for(visit)) : nullptr;
      return start_stream(visit, *method, kLargestRequest, std::move(offer));
    }
    if (const auto* query = std::get_if<Query>(&route->handler))
      return start_query(std::move(visit), *query, false);
    if (const auto* conversation = std::get_if<Route::Conversation>(&route->handler))
      return start_query(std::move(visit), conversation->query, true);
    return watches_.start(visit);
  }

  void end_refused_calls() {
    daemon_.open_calls().review(daemon_.current()->access);
    sharing_.hang_up_on_refused();
  }

  void end_watches() { watches_.end_all(); }
  SharedMemory& sharing() { return sharing_; }

 private:
  // Calls on a client's own socket are checked as those through gRPC are.
  SharedMemory::Host host_for(const Visit& first) {
    const auto start = [this, first](const std::string& path,
                                     Wire& wire) -> std::shared_ptr<Wire::Listener> {
      Visit visit{daemon_, ++calls_, first.peer, first.credentials};
      const Route* route = find_route(path);
      if (route != nullptr && !std::holds_alternative<Method>(route->handler)) route = nullptr;
      if (const auto refusal = refusal_of(visit, route, path)) {
        visit.note_failure(*refusal);
        wire.finish(refusal->error_code(), refusal->error_message());
        return nullptr;
      }
      return make_exchange(wire, std::move(visit), std::get<Method>(route->handler), nullptr);
    };
    return {start, [first] { return !first.refusal(Role::kClient); }};
  }

  Daemon& daemon_;
  std::atomic<uint64_t> calls_ = 0;
  HealthWatches watches_;
  SharedMemory sharing_;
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
  const auto milliseconds = static_cast<int>(keepalive_of(daemon).count());
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, milliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, milliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  const bool goes_by_user = daemon.current()->access.goes_by_user();
  if (goes_by_user) identify_accepted_sockets();
  // gRPC makes a Unix socket by the umask, and no other thread is making files yet.
  const mode_t mask = ::umask(077);
  if (!goes_by_user) ::umask(mask);
  impl_->server = builder.BuildAndStart();
  ::umask(mask);
  if (!impl_->server || port == 0) fail(ErrorKind::kIo, "cannot listen on {}", address.to_string());
  impl_->address = address.with_port(port).to_string();
}

RpcServer::~RpcServer() = default;

const std::string& RpcServer::address() const { return impl_->address; }

void RpcServer::end_refused_calls() { impl_->service.end_refused_calls(); }

void RpcServer::shut_down(std::chrono::milliseconds grace) {
  impl_->service.end_watches();
  const auto deadline = std::chrono::system_clock::now() + grace;
  impl_->server->Shutdown(deadline);
  impl_->service.sharing().shut_down(deadline);
}

}  // namespace sparsefeed::server
