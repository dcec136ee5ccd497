// Which code answers a method's path, and who may call it.
#pragma once

#include <string>
#include <variant>

#include "server/service/calls/stream_call.h"
#include "server/service/methods/queries.h"

namespace sparsefeed::server {

// Answers each message that the client sends, where a plain Query answers one.
struct RepeatedQuery {
  Query query;
};

struct HealthWatch {};

// A CallStatus refuses the call.
using MethodHandler = std::variant<CallStatus, Method, Query, RepeatedQuery, HealthWatch>;

// For a path such as "/sparsefeed.v1.Feed/LoadNag". Credentials are checked first, so a stranger
// does not learn which methods exist.
MethodHandler find_handler(const CallContext& context, const std::string& path);

// Starts a call on a wire that carries only frames, to which the other kinds of method are unknown.
// If the call is refused, finishes the wire and returns null.
std::shared_ptr<Wire::Listener> start_call(const CallContext& context, const std::string& path,
                                           Wire& wire);

}  // namespace sparsefeed::server
