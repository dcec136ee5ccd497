#pragma once

#include <memory>

#include "server/service/daemon.h"

namespace grpc {
class ServerCredentials;
}

namespace sparsefeed::server {

// Each handshake gets the certificate that the daemon has then. The daemon must have TLS.
std::shared_ptr<grpc::ServerCredentials> tls_credentials(const Daemon& daemon);

}  // namespace sparsefeed::server
