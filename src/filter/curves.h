// A filter's chances by ply and by piece count. The order of the floating-point operations is part
// of docs/order.md.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "filter/chance.h"
#include "filter/settings.h"

namespace sparsefeed::filter {

// For each piece count, the sum of the entries' chances under all rules but random skipping and
// balancing.
using Histogram = ByPieceCount<uint64_t>;

// Plies past the end are certain.
std::vector<Chance> ply_chances(const Settings& settings);

ByPieceCount<Chance> piece_count_chances(const Settings& settings, const Histogram& seen);

}  // namespace sparsefeed::filter
