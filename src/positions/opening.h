// From a request for positions to its files and its identity.
#pragma once

#include "positions/position_order.h"
#include "stream/spec.h"

namespace sparsefeed::stream {

// Throws for what is wrong whatever the files hold.
void validate(const PositionOrderSettings& settings);

// Throws for a file that lacks one of `needs` altogether.
Opening open(const Roots& roots, PositionOrderSettings settings, const formats::Needs& needs,
             const Resumption& resumption);

}  // namespace sparsefeed::stream
