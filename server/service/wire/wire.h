// What a call needs of a transport.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "server/service/wire/frames.h"
#include "server/service/wire/status.h"

namespace sparsefeed::server {

// Carries a call's frames to its client: gRPC, or the socket of a client that shares memory. One
// thread at a time calls a wire, never while a send is under way. A wire lasts until it is
// finished.
class Wire {
 public:
  // The call that a wire carries. The wire keeps its listener alive until it is finished.
  class Listener {
   public:
    virtual ~Listener() = default;

    // `take` returns the serialized request, or throws.
    virtual void on_request(const std::function<std::string()>& take) = 0;
    // Answers a send with the number of frames that went out, or with 0 if the wire is broken.
    virtual void on_sent(size_t count) = 0;
    // The client has gone. Any thread may call this, at any time.
    virtual void on_cancel() = 0;
    // The caller's credentials are no longer good. The stream is closed at once, even if a send is
    // stuck. Any thread may call this, at any time.
    virtual void on_refusal(const std::string& reason) = 0;
  };

  // What follows the last frame of an event.
  enum class Then {
    kWait,
    kSendMore,  // the client has no use for this event without the next, so it may be held back
    kFinish,    // the wire finishes with success, and does not call on_sent
  };

  virtual ~Wire() = default;

  // Sends one or more frames from the front of `frames`, which are the rest of an event and must
  // last until on_sent.
  virtual void send(std::span<const Frame> frames, Then then) = 0;
  virtual void finish(const CallStatus& status) = 0;
};

// A cheaper wire that a call offers its client, and moves to if the client accepts. Thread-safe.
class WireOffer {
 public:
  // Gets the new wire, or null if that has gone. Returns whether the call will use the wire.
  using Moved = std::function<bool(Wire* wire)>;

  virtual ~WireOffer() = default;

  // Adds what the client needs to accept the offer.
  virtual void describe(v1::Opened& opened) const = 0;

  // Whether the client has accepted, and `move` has not been called since.
  virtual bool is_accepted() const = 0;

  // Asks the new wire to carry the call. `moved` is called later, and must not block.
  virtual void move(std::shared_ptr<Wire::Listener> listener, Moved moved) = 0;

  // Closes the new wire if it carries the call, so that a send that waits there fails.
  virtual void break_off() = 0;
};

}  // namespace sparsefeed::server
