#pragma once

#include <span>
#include <vector>

#include "clusters/layouts/lazy_nag.h"

namespace sparsefeed::clusters {

struct KeptEdges {
  Nodes rows;
  Array edge_index;  // its ends are positions in the list of nodes
};

// For each list of distinct nodes, the level's edges that have both ends in it. The first call for
// a level checks all edges. If they are listed by source, later ones look only at those nodes'.
std::vector<KeptEdges> edges_within(const LazyLevel& level, std::span<const Nodes> lists);

}  // namespace sparsefeed::clusters
