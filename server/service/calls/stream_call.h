// The life of a call that answers with frames, whatever wire carries it.
#pragma once

#include <memory>

#include "server/service/calls/call_context.h"
#include "server/service/calls/call_plan.h"
#include "server/service/wire/wire.h"

namespace sparsefeed::server {

// Makes a call that waits for its request, has `method` plan it, and sends the engine's events on
// `wire` until it finishes that wire. `offer` may be null.
std::shared_ptr<Wire::Listener> make_stream_call(Wire& wire, CallContext context, Method method,
                                                 std::unique_ptr<WireOffer> offer);

}  // namespace sparsefeed::server
