#pragma once

#include <functional>
#include <string>

#include "server/frames.h"

namespace sparsefeed::server {

// What carries a call's frames: gRPC, or the socket of a client that shares memory. It is called
// by one thread at a time, and lasts until it has been finished.
class Wire {
 public:
  // The call that is carried. The wire lets go of it once it has finished.
  class Listener {
   public:
    virtual ~Listener() = default;

    // `take` gives the request, or throws.
    virtual void on_request(const std::function<std::string()>& take) = 0;
    virtual void on_sent(bool ok) = 0;
    // At any time, from any thread.
    virtual void on_cancel() = 0;
  };

  // What comes after a frame.
  enum class Then {
    kWait,
    kSendMore,  // and the client has no use for this frame until then
    kFinish,    // with success, and without on_sent
  };

  virtual ~Wire() = default;

  virtual void send(const Frame& frame, Then then) = 0;
  // With one of gRPC's status codes.
  virtual void finish(int code, const std::string& message) = 0;
};

}  // namespace sparsefeed::server
