#pragma once

#include <span>
#include <vector>

#include "clusters/operations/selection.h"
#include "clusters/operations/tile.h"

namespace sparsefeed::clusters {

// The NAG that each selection describes. They must have begun and share one source, whose per-node
// arrays are then read once for all of them.
std::vector<Nag> extract(std::span<const Selection> selections, NodeIds node_ids);

}  // namespace sparsefeed::clusters
