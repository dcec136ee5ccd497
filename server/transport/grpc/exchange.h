// Calls that answer with frames.
#pragma once

#include <memory>

#include "server/service/wire.h"
#include "server/transport/grpc/reactor.h"
#include "server/transport/shared_memory/shared_memory.h"

namespace sparsefeed::server {

// It sends the frames of the stream that `method` makes of the request. `offer` may be null.
std::shared_ptr<Wire::Listener> make_exchange(Wire& wire, Visit visit, Method method,
                                              std::unique_ptr<SharedMemory::Offer> offer);

// The same, with gRPC for a wire.
grpc::ServerGenericBidiReactor* start_stream(const Visit& visit, Method method,
                                             size_t request_limit,
                                             std::unique_ptr<SharedMemory::Offer> offer);

}  // namespace sparsefeed::server
