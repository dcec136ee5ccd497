// Joining containers and NAGs into batches, the way PyTorch Geometric numbers them. Shifted
// integers come out as int32, or int64 where that is too small. Other arrays keep their type, or
// take one that holds every element's.
#pragma once

#include <span>
#include <vector>

#include "clusters/arrays/csr.h"
#include "clusters/arrays/nag.h"

namespace sparsefeed::clusters {

// The elements must be of one kind and consistent, as whatever this library returns is. An
// identifier column is shifted by the sum, over earlier elements, of their largest value + 1.
Csr batch(std::span<const Csr> elements);

// Batches selected Clusters. If all were updated, so is the result: idx_sub is theirs, joined
// and still in each file's numbers, and sub_super follows the batch.
ClusterSelection batch(std::span<const ClusterSelection> elements);

// The elements must have the same levels and keys, edges excepted. Every level gains "batch" and
// "ptr", and its slices and increments.
Nag batch(std::span<const Nag> elements);

}  // namespace sparsefeed::clusters
