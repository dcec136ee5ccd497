#include "server/transport/grpc/grpc_server.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/stat.h>

#include "server/settings/address.h"
#include "server/transport/grpc/accept_hook.h"
#include "server/transport/grpc/call_router.h"
#include "server/transport/grpc/library_logs.h"
#include "server/transport/grpc/tls_credentials.h"

namespace sparsefeed::server {
namespace {

// A connection that never speaks holds a descriptor, which gRPC would leave it for two minutes.
constexpr int kHandshakeMilliseconds = 20'000;

std::chrono::milliseconds keepalive_of(const Settings& settings) {
  return std::chrono::milliseconds(static_cast<int>(settings.keepalive_seconds * 1000));
}

// gRPC decodes percent signs in the address that it listens on.
std::string as_uri(const std::string& address) {
  std::string uri;
  for (const char letter : address) uri += letter == '%' ? "%25" : std::string(1, letter);
  return uri;
}

void set_connection_options(grpc::ServerBuilder& builder, const Settings& settings) {
  builder.SetMaxReceiveMessageSize(kLargestRequest);
  // gRPC would inflate a request before it looks at the size.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  // By default a second server could bind the same port, and would get half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMilliseconds);
  // A paused trainer sends nothing but pings, for hours. gRPC's defaults would hang up on it.
  const auto milliseconds = static_cast<int>(keepalive_of(settings).count());
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, milliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, milliseconds);
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms", milliseconds);  // for newer gRPC
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
}

}  // namespace

struct GrpcServer::Impl {
  Impl(Daemon& served, const DescriptorShares& descriptors)
      : daemon(served),
        shared_memory({.bytes = daemon.settings().shared_memory(),
                       .connections = descriptors.shared_memory,
                       .patience = keepalive_of(daemon.settings())}),
        router(daemon, shared_memory) {}

  Daemon& daemon;
  SharedMemory shared_memory;
  CallRouter router;
  std::shared_ptr<grpc::ServerCredentials> credentials;  // the server calls back into them
  std::unique_ptr<grpc::Server> server;
  std::string address;
};

GrpcServer::GrpcServer(Daemon& daemon, const DescriptorShares& descriptors)
    : impl_(std::make_unique<Impl>(daemon, descriptors)) {
  capture_library_logs();
  const Address address(daemon.settings().listen);
  address.require_free();
  grpc::ServerBuilder builder;
  int port = 0;
  impl_->credentials = daemon.tls() ? tls_credentials(daemon) : grpc::InsecureServerCredentials();
  builder.AddListeningPort(as_uri(address.to_string()), impl_->credentials, &port);
  builder.RegisterCallbackGenericService(&impl_->router);
  set_connection_options(builder, daemon.settings());
  const bool goes_by_user = daemon.current()->access.goes_by_user();
  configure_accept_hook({.descriptors = descriptors.grpc, .identifies_users = goes_by_user});
  // gRPC makes a Unix socket by the umask, and no other thread is making files yet.
  const mode_t mask = ::umask(077);
  if (!goes_by_user) ::umask(mask);
  impl_->server = builder.BuildAndStart();
  ::umask(mask);
  if (!impl_->server || port == 0) fail(ErrorKind::kIo, "cannot listen on {}", address.to_string());
  impl_->address = address.with_port(port).to_string();
}

GrpcServer::~GrpcServer() = default;

const std::string& GrpcServer::address() const { return impl_->address; }

void GrpcServer::end_refused_calls() {
  impl_->daemon.open_calls().review(impl_->daemon.current()->access);
  impl_->shared_memory.hang_up_on_refused();
}

void GrpcServer::shut_down(std::chrono::milliseconds grace) {
  impl_->router.end_health_watches();
  const auto deadline = std::chrono::system_clock::now() + grace;
  impl_->server->Shutdown(deadline);
  impl_->shared_memory.shut_down(deadline);
}

}  // namespace sparsefeed::server
