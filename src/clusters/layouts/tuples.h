// Keys whose columns are tuples of a level's nodes, as `face` is, apart from its edges.
#pragma once

#include <string>
#include <vector>

#include "clusters/layouts/lazy_nag.h"

namespace sparsefeed::clusters {

// Whether the tensor holds integers with a row for each corner and a column for each tuple.
bool has_shape_of_tuples(const LazyArray& tensor);

// Whether the key holds tuples. As in PyTorch Geometric, the name decides: `face`, or any with
// `index` in it.
bool holds_tuples(const LazyLevel& level, const std::string& key, const LazyArray& tensor);

// The keys that `key` could have a row for each tuple of: `face` for `face_normal`, and
// `obj_edge_index` for `obj_edge_affinity`.
std::vector<std::string> possible_tuples_of(const std::string& key);

// The key of the tuples that `tensor` has a row for each of, or an empty string.
std::string tuples_of(const LazyLevel& level, const std::string& key, const LazyArray& tensor);

}  // namespace sparsefeed::clusters
