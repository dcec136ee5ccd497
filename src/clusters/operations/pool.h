#pragma once

#include <cstdint>
#include <span>

#include "clusters/operations/container.h"

namespace sparsefeed::clusters {

// A whole Cluster in memory, checked, and laid out so that drawing single clusters with update_sub
// takes nothing but copying. Immutable.
class ClusterPool {
 public:
  struct Pick {
    const ClusterPool* pool = nullptr;
    uint32_t cluster = 0;
  };

  explicit ClusterPool(const Container& container);

  // The memory that a pool takes. Making it takes up to three times as much.
  static uint64_t bytes_for(uint64_t cluster_count, uint64_t point_count);
  uint64_t bytes() const { return bytes_for(pointers_.rows() - 1, ascending_.rows()); }

  // What batch() makes of selecting each pick on its own with update_sub. There may be none.
  static ClusterSelection collate(std::span<const Pick> picks);

 private:
  // All int32.
  Array pointers_;
  Array ascending_;  // the members, sorted within each cluster
  Array places_;     // of each member in `ascending_`
};

}  // namespace sparsefeed::clusters
