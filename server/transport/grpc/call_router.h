#pragma once

#include <grpcpp/generic/async_generic_service.h>
#if __has_include(<grpcpp/generic/callback_generic_service.h>)
#include <grpcpp/generic/callback_generic_service.h>
#endif

#include <atomic>

#include "server/transport/grpc/reactors.h"
#include "server/transport/shared_memory/shared_memory.h"

namespace sparsefeed::server {

// Takes every call that gRPC receives: finds out who made it, and starts the reactor for its
// method. Thread-safe.
class CallRouter final : public grpc::CallbackGenericService {
 public:
  CallRouter(Daemon& daemon, SharedMemory& shared_memory)
      : daemon_(daemon), shared_memory_(shared_memory) {}

  Reactor* CreateReactor(grpc::GenericCallbackServerContext* handle) override;

  void end_health_watches() { health_watches_.end_all(); }

 private:
  std::unique_ptr<WireOffer> offer_shared_memory(const CallContext& first);

  Daemon& daemon_;
  SharedMemory& shared_memory_;
  std::atomic<uint64_t> calls_ = 0;
  HealthWatches health_watches_;
};

}  // namespace sparsefeed::server
