// Where the level-1 nodes are, and how large: what crops and pieces are both cut by.
#pragma once

#include <span>

#include "clusters/arrays/nag.h"
#include "clusters/operations/selection.h"

namespace sparsefeed::clusters {

// float64 with a row for each of three axes, so that distances are vectorized. An axis that does
// not count is 0.
Array read_coordinates(const LazyLevel& level, bool cylinder);

// The points of each level-1 node.
Nodes segment_sizes(const LazyNag& source);

// Adds "node_size" to the NAG of each selection. Without selections, `nags` holds the whole tile.
void add_node_sizes(const LazyNag& source, std::span<const Selection> selections,
                    std::span<Nag> nags);

}  // namespace sparsefeed::clusters
