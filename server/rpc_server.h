#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "base/roots.h"
#include "server/address.h"
#include "stream/engine.h"

namespace sparsefeed::server {

// The gRPC side of the daemon, and the only code that sees gRPC's headers.
class RpcServer {
 public:
  // Starts listening, or throws. A client that answers no ping for about twice `keepalive` is
  // dropped.
  RpcServer(const Address& address, std::chrono::milliseconds keepalive, const Roots& roots,
            stream::Engine& engine);
  ~RpcServer();

  // As a client would give it, with the real port in place of 0.
  const std::string& address() const;

  // Takes no more calls, and cancels those that have not ended within `grace`.
  void shut_down(std::chrono::milliseconds grace);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::server
