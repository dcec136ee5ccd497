// A cheaper transport than gRPC, for clients on this machine. stream.proto has the protocol.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "server/service/wire/wire.h"

namespace sparsefeed::server {

// Listens on a Unix socket for clients that accept its offers, and gives each two slots of memory.
// One thread of its own does all the copying. Thread-safe.
class SharedMemory {
 public:
  struct Options {
    uint64_t bytes = 0;      // the most to share at a time
    size_t connections = 0;  // the most that may be open, with or without memory
    // A call that was made on a socket ends if its client leaves it waiting for one to two times
    // this long.
    std::chrono::milliseconds patience{};
  };

  // Serves one client's calls on its socket, under the credentials of the call that made the offer.
  struct CallHandler {
    // Returns the call, or else finishes the wire with a refusal and returns null.
    std::function<std::shared_ptr<Wire::Listener>(const std::string& method, Wire& wire)> start;
    std::function<bool()> is_admitted;
  };

  // Where sharing is impossible, it logs a warning and makes no offers.
  explicit SharedMemory(const Options& options);
  ~SharedMemory();

  // Null if nothing is shared. The offer must not outlive this object.
  std::unique_ptr<WireOffer> offer(CallHandler handler);

  // Takes the memory from the clients that their handlers no longer admit.
  void hang_up_on_refused();

  // Hangs up on each client once its call has ended, and on all at the deadline.
  void shut_down(std::chrono::system_clock::time_point deadline);

 private:
  class Impl;
  class Offer;

  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::server
