// Keys whose columns are tuples of a level's nodes, as `face` is, apart from its edges.
#pragma once

#include <string>
#include <vector>

#include "clusters/internal/nag_source.h"

namespace sparsefeed::clusters {

// PyTorch Geometric goes by the name, and so does a batch: `face`, or any with `index` in it.
bool holds_tuples(const LevelSource& level, const std::string& key, const Source& tensor);

// The keys that this one could have a row for each tuple of: `face` for `face_normal`, and
// `obj_edge_index` for `obj_edge_affinity`.
std::vector<std::string> possible_tuples_of(const std::string& key);

// That one of them which it has, or nothing.
std::string tuples_of(const LevelSource& level, const std::string& key, const Source& tensor);

// Puts into `out` the tuples that lie wholly among `nodes`, renumbered, and the keys that follow
// them.
void extract_tuples(const LevelSource& level, const std::string& key, const Nodes& nodes,
                    Level& out);

}  // namespace sparsefeed::clusters
