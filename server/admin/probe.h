#pragma once

#include <chrono>

#include "server/settings/address.h"

namespace sparsefeed::server {

// Throws unless the HTTP port at `address` says within `timeout` that its server is ready.
void require_ready(const Address& address, std::chrono::milliseconds timeout);

}  // namespace sparsefeed::server
