// The way past gRPC for clients on this machine. stream.proto has the protocol.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "server/service/wire.h"

namespace sparsefeed::server {

struct Ticket;

// It has a thread of its own, which does the copying. Thread-safe.
class SharedMemory {
  class Impl;

 public:
  // A gRPC call's. It must not outlive the SharedMemory.
  class Offer {
   public:
    // Gets the client's socket, or null if that has gone. Returns whether the call will use it.
    using Moved = std::function<bool(Wire* socket)>;

    Offer(Impl& owner, std::shared_ptr<Ticket> ticket)
        : owner_(owner), ticket_(std::move(ticket)) {}
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;
    ~Offer();

    // Adds what the client needs to take it up.
    void describe(v1::Opened& opened) const;

    // Whether the client has, and `move` is still to be called.
    bool is_taken_up() const;

    // Has the client's socket carry the call. `moved` is called later, and must not block.
    void move(std::shared_ptr<Wire::Listener> listener, Moved moved);

    // If the socket carries the call, hangs up on it, which fails a send that is waiting.
    void break_off();

   private:
    Impl& owner_;
    std::shared_ptr<Ticket> ticket_;
  };

  // Serves one client, under the credentials of the call that made the offer.
  struct Host {
    // Takes a call that it makes on its socket. To refuse, it finishes the wire and gives null.
    std::function<std::shared_ptr<Wire::Listener>(const std::string& method, Wire& wire)> start;
    std::function<bool()> is_admitted;
  };

  // Shares at most so many bytes at a time. Where sharing is impossible it warns, and offers none.
  // A call that was made on a socket ends if its client leaves it waiting for one to two times
  // `patience`.
  SharedMemory(uint64_t limit, std::chrono::milliseconds patience);
  ~SharedMemory();

  // Null if nothing is shared. `host` gets the later calls of a client that connects through it.
  std::unique_ptr<Offer> offer(Host host);

  // Takes the memory from the clients that their hosts no longer admit.
  void hang_up_on_refused();

  // Hangs up on all, once their calls have ended or the time has come.
  void shut_down(std::chrono::system_clock::time_point deadline);

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::server
