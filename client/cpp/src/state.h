// A stream's saved state. docs/order.md describes the format, which is a stored one.
#pragma once

#include <optional>
#include <string>

#include "sparsefeed/v1/stream.pb.h"

namespace sparsefeed::client::detail {

// Saves the reading's `resume` and `start`. With a limit, the reading has what is left of it.
std::string save_state(const v1::Reading& reading, std::optional<uint64_t> limit);

// Sets those two, and returns how many positions have counted against a limit.
uint64_t restore_state(const std::string& state, v1::Reading& reading);

}  // namespace sparsefeed::client::detail
