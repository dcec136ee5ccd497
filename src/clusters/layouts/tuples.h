// Keys whose columns are tuples of a level's nodes, as `face` is, apart from its edges.
#pragma once

#include <string>
#include <vector>

#include "clusters/layouts/lazy_nag.h"

namespace sparsefeed::clusters {

// Whether the tensor holds integers with a row for each corner and a column for each tuple.
bool has_shape_of_tuples(const LazyArray& tensor);

// PyTorch Geometric goes by the name, and so does a batch: `face`, or any with `index` in it.
bool holds_tuples(const LazyLevel& level, const std::string& key, const LazyArray& tensor);

// The keys that this one could have a row for each tuple of: `face` for `face_normal`, and
// `obj_edge_index` for `obj_edge_affinity`.
std::vector<std::string> possible_tuples_of(const std::string& key);

// That one of them which it has, or nothing.
std::string tuples_of(const LazyLevel& level, const std::string& key, const LazyArray& tensor);

}  // namespace sparsefeed::clusters
