// Results as flat lists of named arrays, from which a client can rebuild them. No bytes are copied.
//
// A container's parts, which also tell its kind:
//   pointers, points                        Cluster
//   pointers, obj, count, y                 InstanceData
//   pointers, columns, values, shape        sparse histogram; shape is int64 [rows, width]
//   pointers, value_<n>, is_index_value     generic; the flags are uint8, one per column
//   sizes                                   beside these in a batch, except of histograms
//   idx_sub, sub_super                      beside a Cluster's after update_sub; no idx_sub means
//   all
//
// A NAG, for each level <i> by its number in the file. Keys never hold "/" or start with "_".
//   <i>/_num_nodes                          int64 [1]; first, and always there
//   <i>/<key>                               a tensor, such as "0/pos"
//   <i>/<key>/<part>                        a container, such as "1/sub/pointers"
//   <i>/_slice_dict/<key>                   in a batch: the B + 1 boundaries of a key
//   <i>/_inc_dict/<key>                     in a batch: the B shifts; only for tensors and
//   histograms
#pragma once

#include <span>

#include "base/array.h"
#include "clusters/arrays/csr.h"
#include "clusters/arrays/nag.h"

namespace sparsefeed::clusters {

Arrays flatten(const Csr& csr);
Arrays flatten(const ClusterSelection& selection);
Arrays flatten(const Nag& nag);
// A list: each name starts with the element's position, as in "3/0/pos".
Arrays flatten(std::span<const Nag> nags);

}  // namespace sparsefeed::clusters
