// Each kind of call on gRPC's callback interface. A reactor deletes itself when gRPC is done.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <memory>
#include <mutex>
#include <vector>

#include "server/service/calls/stream_call.h"
#include "server/service/methods/queries.h"

namespace sparsefeed::server {

using Reactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

inline constexpr size_t kLargestRequest = 128 << 20;

// A call that has come in through gRPC.
struct GrpcCall {
  // Has the call ended once its credentials are no longer good. `end`, if given, is tried first. A
  // call that is still open at the next review is not being read, and is cancelled.
  OpenCalls::Entry watch_credentials(std::function<void(const Refusal&)> end = nullptr) const;

  CallContext context;
  grpc::CallbackServerContext* handle;
};

// Ends the call without reading it, so a stranger's request is never taken in.
Reactor* refuse_call(const CallContext& context, const CallStatus& status);

// `offer` may be null.
Reactor* start_stream(const GrpcCall& call, Method method, std::unique_ptr<WireOffer> offer);

// If `repeated`, answers each message that the client sends.
Reactor* start_query(const GrpcCall& call, Query query, bool repeated);

// The calls that wait for the server's health to change. Thread-safe.
class HealthWatches {
 public:
  Reactor* start(const GrpcCall& call);

  // Tells each watcher that the server is stopping.
  void end_all();

 private:
  class Watch;

  std::mutex mutex_;  // guards `watches_`
  std::vector<std::weak_ptr<Watch>> watches_;
};

}  // namespace sparsefeed::server
