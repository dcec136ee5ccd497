// Where each generation of Superpoint Transformer keeps the levels of a NAG and their keys.
#pragma once

#include "clusters/hdf5/group.h"
#include "clusters/layouts/lazy_nag.h"
#include "clusters/layouts/load_options.h"

namespace sparsefeed::clusters {

// The groups that hold a file's levels.
struct StoredLevels {
  std::string prefix;  // empty if there are none, and the root itself may be one level
  int first = 0;
  int last = 0;

  Group open(const Group& root, int level) const;
};

StoredLevels find_levels(const Group& root);

LazyNag open_nag(const Group& root, const LoadOptions& options);

}  // namespace sparsefeed::clusters
