// The methods that answer with one message and need no worker.
#pragma once

#include <functional>
#include <string>

#include "server/service/calls/call_context.h"

namespace sparsefeed::server {

// A query throws an Error for a bad request, or else calls `reply` once, on any thread.
using Reply = std::function<void(const std::string& response)>;
using Query = void (*)(const std::string& request, const CallContext& call, const Reply& reply);

void get_status(const std::string& request, const CallContext& call, const Reply& reply);
void stop_streams(const std::string& request, const CallContext& call, const Reply& reply);
void report_wait(const std::string& request, const CallContext& call, const Reply& reply);
void list_datasets(const std::string& request, const CallContext& call, const Reply& reply);
void list_kernels(const std::string& request, const CallContext& call, const Reply& reply);
void switch_kernel(const std::string& request, const CallContext& call, const Reply& reply);

// gRPC's standard services.
void check_health(const std::string& request, const CallContext& call, const Reply& reply);
void reflect(const std::string& request, const CallContext& call, const Reply& reply);

// For Health.Watch, which unlike Check has an answer for a service that is unknown.
std::string health_of(const std::string& request, bool ready);

}  // namespace sparsefeed::server
