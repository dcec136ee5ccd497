// The way past gRPC for clients on this machine. stream.proto has the protocol.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "server/sharing/handover.h"
#include "server/wire.h"

namespace sparsefeed::server {

// It has a thread of its own, which does the copying. Thread-safe.
class SharedMemory {
  class Impl;
  class Reader;
  struct Call;

 public:
  // One call's. It must not outlive the SharedMemory.
  class Offer {
   public:
    Offer(Impl& owner, std::shared_ptr<Call> call) : owner_(owner), call_(std::move(call)) {}
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;
    ~Offer();

    // Adds what the client needs to take it up, if anything.
    void describe(v1::Opened& opened) const;

    // Whether the client has taken it up, and this is data enough to be worth it.
    bool wants(const Frame& frame) const;

    // As Handover's. Wait for `done` before the next call. It must not block.
    void put(std::span<const Frame> frames, Handover::Done done);

   private:
    Impl& owner_;
    std::shared_ptr<Call> call_;
  };

  // Takes a call that a client makes on its socket. To refuse, it finishes the wire and gives null.
  using Host = std::function<std::shared_ptr<Wire::Listener>(const std::string& method, Wire& wire,
                                                             std::unique_ptr<Offer> offer)>;

  // Shares at most so many bytes at a time. Where sharing is impossible it warns, and offers none.
  // A call on a socket ends if its client leaves it waiting for one to two times `patience`.
  SharedMemory(uint64_t limit, std::chrono::milliseconds patience);
  ~SharedMemory();

  // Null if nothing is shared. `host` gets the later calls of a client that connects through it.
  std::unique_ptr<Offer> offer(Host host);

  // Hangs up on all, once their calls have ended or the time has come.
  void shut_down(std::chrono::system_clock::time_point deadline);

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::server
