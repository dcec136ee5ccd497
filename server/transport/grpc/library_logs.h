#pragma once

namespace sparsefeed::server {

// Sends what gRPC and protobuf would print through our log, with its format and rate limit. Any
// stranger can make them complain, by a failed handshake for one.
void capture_library_logs();

}  // namespace sparsefeed::server
