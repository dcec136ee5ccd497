// gRPC has no public way to see or refuse the connections that it accepts, and stops accepting for
// good after one failure. So the daemon defines accept4 in place of the C library's. Nothing else
// in the daemon calls that function.
#pragma once

#include <cstddef>

namespace sparsefeed::server {

struct AcceptOptions {
  // A connection is closed at once if the process has this many descriptors open besides it.
  size_t descriptors = 0;
  // Whether to look up the user behind each TCP connection, for `user_of_tcp_peer`.
  bool identifies_users = false;
};

// Call it once, before gRPC listens.
void configure_accept_hook(const AcceptOptions& options);

}  // namespace sparsefeed::server
