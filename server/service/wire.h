#pragma once

#include <functional>
#include <span>
#include <string>

#include "server/service/frames.h"

namespace sparsefeed::server {

// What carries a call's frames: gRPC, or the socket of a client that shares memory. It is called
// by one thread at a time, never while a send is under way, and lasts until it has been finished.
class Wire {
 public:
  // The call that is carried. The wire lets go of it once it has finished.
  class Listener {
   public:
    virtual ~Listener() = default;

    // `take` gives the request, or throws.
    virtual void on_request(const std::function<std::string()>& take) = 0;
    // How many frames have gone out. None if the wire is broken.
    virtual void on_sent(size_t count) = 0;
    // At any time, from any thread.
    virtual void on_cancel() = 0;
    // Likewise, when its credentials are no longer good. It gives up its place at once.
    virtual void on_refusal(const std::string& reason) = 0;
  };

  // What comes after the last frame of an event.
  enum class Then {
    kWait,
    kSendMore,  // and the client has no use for this event until then
    kFinish,    // with success, and without on_sent
  };

  virtual ~Wire() = default;

  // Sends one or more from the front of what is left of an event. They must last until then.
  virtual void send(std::span<const Frame> frames, Then then) = 0;
  // With one of gRPC's status codes.
  virtual void finish(int code, const std::string& message) = 0;
};

}  // namespace sparsefeed::server
