// The lives of calls, on gRPC's callback interface.
#pragma once

#include <grpcpp/generic/async_generic_service.h>
#if __has_include(<grpcpp/generic/callback_generic_service.h>)
#include <grpcpp/generic/callback_generic_service.h>
#endif

#include <exception>
#include <string>

#include "server/service/daemon.h"
#include "server/service/frames.h"
#include "server/service/methods/methods.h"

namespace sparsefeed::server {

// A call that has come in.
struct Visit {
  // None if its credentials are good for that, as of now.
  std::optional<grpc::Status> refusal(Role role) const;

  // Logs and counts the end of a call that went wrong. False if nothing did.
  bool note_failure(const grpc::Status& status) const;

  // Has a gRPC call ended once its credentials are no longer good. `end`, if given, is tried first.
  // A call that is still there at the next review is not being read, and is cancelled.
  OpenCalls::Entry watch(std::function<void(const grpc::Status&)> end = nullptr) const;

  Daemon& daemon;
  uint64_t number;
  std::string peer;
  Credentials credentials;
  grpc::CallbackServerContext* context = nullptr;  // null on a client's own socket
};

grpc::Status status_of(const std::exception_ptr& failure);
grpc::ByteBuffer to_buffer(const Frame& frame);

// Empties the buffer. Throws if it has more than `limit` bytes.
std::string take_request(grpc::ByteBuffer& buffer, size_t limit);

}  // namespace sparsefeed::server
