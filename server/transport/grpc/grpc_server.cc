#include "server/transport/grpc/grpc_server.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <unistd.h>

#include <optional>

#include "server/base/log.h"
#include "server/transport/grpc/acceptor.h"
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

// Makes the server take connections from us. Newer gRPC still has the second way, but there it
// leaks the descriptor of a connection that is reset just as it is handed over.
#if __has_include(<grpcpp/passive_listener.h>)
Acceptor::Receiver add_receiver(grpc::ServerBuilder& builder,
                                std::shared_ptr<grpc::ServerCredentials> credentials) {
  std::unique_ptr<grpc::experimental::PassiveListener> made;
  builder.experimental().AddPassiveListener(std::move(credentials), made);
  return [receiver = std::shared_ptr(std::move(made))](int socket, int /*listener*/) {
    const auto status = receiver->AcceptConnectedFd(socket);
    if (status.ok()) return;
    log::warn("gRPC did not take a connection: {}", std::string(status.message()));
    // After any other failure, the descriptor is gRPC's.
    if (status.code() == absl::StatusCode::kUnimplemented) ::close(socket);
  };
}
#else
Acceptor::Receiver add_receiver(grpc::ServerBuilder& builder,
                                std::shared_ptr<grpc::ServerCredentials> credentials) {
  using Type = grpc::ServerBuilder::experimental_type::ExternalConnectionType;
  const std::shared_ptr receiver =
      builder.experimental().AddExternalConnectionAcceptor(Type::FROM_FD, std::move(credentials));
  return [receiver](int socket, int listener) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection{
        .listener_fd = listener, .fd = socket};
    receiver->HandleNewConnection(&connection);
  };
}
#endif

void set_connection_options(grpc::ServerBuilder& builder, const Settings& settings) {
  builder.SetMaxReceiveMessageSize(kLargestRequest);
  // gRPC would inflate a request before it looks at the size.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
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
  std::optional<ListeningSockets> sockets;
  std::optional<Acceptor> acceptor;
  std::string address;
};

GrpcServer::GrpcServer(Daemon& daemon, const DescriptorShares& descriptors)
    : impl_(std::make_unique<Impl>(daemon, descriptors)) {
  capture_library_logs();
  const bool goes_by_user = daemon.current()->access.goes_by_user();
  const ListeningSockets& sockets =
      impl_->sockets.emplace(Address(daemon.settings().listen), /*is_private=*/goes_by_user);
  impl_->address = sockets.address().to_string();
  grpc::ServerBuilder builder;
  impl_->credentials = daemon.tls() ? tls_credentials(daemon) : grpc::InsecureServerCredentials();
  Acceptor::Receiver receiver = add_receiver(builder, impl_->credentials);
  builder.RegisterCallbackGenericService(&impl_->router);
  set_connection_options(builder, daemon.settings());
  impl_->server = builder.BuildAndStart();
  if (!impl_->server) fail(ErrorKind::kIo, "cannot listen on {}", impl_->address);
  const Acceptor::Options options{.descriptors = descriptors.grpc,
                                  .identifies_users = goes_by_user,
                                  .patience = keepalive_of(daemon.settings())};
  impl_->acceptor.emplace(sockets, options, std::move(receiver));
}

GrpcServer::~GrpcServer() = default;

const std::string& GrpcServer::address() const { return impl_->address; }

void GrpcServer::end_refused_calls() {
  impl_->daemon.open_calls().review(impl_->daemon.current()->access);
  impl_->shared_memory.hang_up_on_refused();
}

void GrpcServer::shut_down(std::chrono::milliseconds grace) {
  impl_->acceptor.reset();
  impl_->sockets.reset();
  impl_->router.end_health_watches();
  const auto deadline = std::chrono::system_clock::now() + grace;
  impl_->server->Shutdown(deadline);
  impl_->shared_memory.shut_down(deadline);
}

}  // namespace sparsefeed::server
