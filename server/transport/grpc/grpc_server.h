#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "server/base/descriptors.h"
#include "server/service/daemon.h"

namespace sparsefeed::server {

// The daemon's gRPC port, with the shared memory that its calls offer. A process may have one.
// Only this folder of the server sees gRPC's headers.
class GrpcServer {
 public:
  // Starts listening, or throws.
  GrpcServer(Daemon& daemon, const DescriptorShares& descriptors);
  ~GrpcServer();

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
