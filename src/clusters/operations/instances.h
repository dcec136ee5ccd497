#pragma once

#include "clusters/arrays/csr.h"
#include "clusters/arrays/nodes.h"

namespace sparsefeed::clusters {

// The overlaps of a level's parents: one item per parent and object, ordered by identifier, with
// the children's counts added up.
Csr merge_instances(const Csr& instances, const Nodes& parents, size_t parent_count);

}  // namespace sparsefeed::clusters
