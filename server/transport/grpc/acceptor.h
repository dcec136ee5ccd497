#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "server/transport/grpc/listening_sockets.h"

namespace sparsefeed::server {

// Accepts gRPC's connections, on a thread of its own, until it is destroyed. Left to do that
// itself, gRPC would let nobody see or refuse one, and would stop for good after one failure.
class Acceptor {
 public:
  struct Options {
    // A connection is closed at once if the process has this many descriptors open besides it.
    size_t descriptors = 0;
    // Whether to look up the user behind each TCP connection, for `user_of_tcp_peer`.
    bool identifies_users = false;
    // A TCP connection ends if what was sent on it has no answer for this long.
    std::chrono::milliseconds patience{};
  };

  // Gets each admitted socket to own, and the one that it came from.
  using Receiver = std::function<void(int socket, int listener)>;

  // The sockets must outlive this object.
  Acceptor(const ListeningSockets& sockets, const Options& options, Receiver receiver);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

 private:
  void run();
  bool accept_from(int listener);
  bool refuse_with_spare(int listener);
  void admit(int socket, int listener);

  const ListeningSockets& sockets_;
  const Options options_;
  const Receiver receiver_;
  const Descriptor stop_;  // becomes readable
  Descriptor spare_;
  std::thread thread_;
};

}  // namespace sparsefeed::server
