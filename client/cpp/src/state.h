// A stream's saved state. docs/order.md describes the format, which is a stored one.
#pragma once

#include <string>

#include "sparsefeed/v1/stream.pb.h"

namespace sparsefeed::client::detail {

// Both work on the reading's `resume` and `start`.
std::string save_state(const v1::Reading& reading);
void restore_state(const std::string& state, v1::Reading& reading);

}  // namespace sparsefeed::client::detail
