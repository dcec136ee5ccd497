// The way past gRPC for the data of clients on this machine. stream.proto has the protocol.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "server/frames.h"

namespace sparsefeed::server {

// It has a thread of its own, which does the copying. Thread-safe.
class SharedMemory {
  class Impl;
  struct Call;

 public:
  // One call's. It must not outlive the SharedMemory.
  class Offer {
   public:
    // How many of the frames it took, and the one to send in their place. It takes none if the
    // client has stopped reading that way.
    using Done = std::function<void(size_t taken, Frame instead)>;

    Offer(Impl& owner, std::shared_ptr<Call> call) : owner_(owner), call_(std::move(call)) {}
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;
    ~Offer();

    void describe(v1::SharedMemoryOffer& message) const;

    // Whether the client has taken it up, and this is data enough to be worth it.
    bool wants(const Frame& frame) const;

    // Copies some leading `data` frames once the client has made room. Wait for `done` before the
    // next call. It is not called if the offer is destroyed first, and must not block.
    void put(std::span<const Frame> frames, Done done);

   private:
    Impl& owner_;
    std::shared_ptr<Call> call_;
  };

  // Shares at most so many bytes at a time. Where sharing is impossible it warns, and offers none.
  explicit SharedMemory(uint64_t limit);
  ~SharedMemory();

  // Null if nothing is shared.
  std::unique_ptr<Offer> offer();

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::server
