// Between the service's types and gRPC's.
#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <string>

#include "server/service/wire/frames.h"
#include "server/service/wire/status.h"

namespace sparsefeed::server {

inline grpc::Status to_grpc(const CallStatus& status) {
  return {static_cast<grpc::StatusCode>(status.code), status.message};
}

// The buffer shares the frame's data, and keeps its owner alive.
grpc::ByteBuffer to_buffer(const Frame& frame);

// Empties the buffer. Throws if it has more than `limit` bytes.
std::string take_request(grpc::ByteBuffer& buffer, size_t limit);

}  // namespace sparsefeed::server
