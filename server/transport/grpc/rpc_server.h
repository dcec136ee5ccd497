#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/service/daemon.h"

namespace sparsefeed::server {

// The gRPC side of the daemon. Only this folder sees gRPC's headers.
class RpcServer {
 public:
  // Starts listening, or throws.
  explicit RpcServer(Daemon& daemon);
  ~RpcServer();

  // As a client would give it, with the real port in place of 0.
  const std::string& address() const;

  // Ends the calls whose credentials have been revoked or have expired.
  void end_refused_calls();

  // Takes no more calls, and cancels those that have not ended within `grace`.
  void shut_down(std::chrono::milliseconds grace);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::server
