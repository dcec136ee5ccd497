// How the daemon shares out its file descriptors, so that no number of connections can leave the
// running streams without descriptors for their files.
#pragma once

#include <cstddef>

namespace sparsefeed::server {

// The four shares add up to the process's limit.
struct DescriptorShares {
  static DescriptorShares of(size_t limit, int workers);

  size_t files = 0;          // kept for reading data
  size_t http = 0;           // connections to the HTTP port
  size_t shared_memory = 0;  // connections to the shared memory's socket
  size_t grpc = 0;           // gRPC takes connections while fewer descriptors than this are open
};

// Raises the process's soft limit to 65,536, as far as the hard limit allows, and returns the limit
// that then holds.
size_t raise_descriptor_limit();

}  // namespace sparsefeed::server
