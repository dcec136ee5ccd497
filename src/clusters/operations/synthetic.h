// Made-up data for demos, tests and benchmarks: a pure function of its arguments. Pass it to
// write_file().
#pragma once

#include <cstdint>
#include <vector>

#include "clusters/arrays/csr.h"
#include "clusters/arrays/nag.h"

namespace sparsefeed::clusters {

struct SyntheticTileOptions {
  // From level 0 up: at least two, none larger than the one before.
  std::vector<size_t> node_counts = {200'000, 6'000, 1'200};
  bool instances = false;  // adds "obj"
  uint64_t seed = 0;

  void validate() const;
};

// A floor of 16 segments per square metre with the keys and types of an S3DIS tile, at about 47
// bytes per point. Segments vary in size, and their points are scattered through level 0.
Nag synthetic_tile(const SyntheticTileOptions& options);

// Shuffled points in clusters of varying size, none empty.
Csr synthetic_cluster(size_t point_count, size_t cluster_count, uint64_t seed);

}  // namespace sparsefeed::clusters
