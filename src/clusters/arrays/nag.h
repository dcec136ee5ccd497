#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/array.h"
#include "clusters/arrays/csr.h"

namespace sparsefeed::clusters {

// The nodes of one partition: Superpoint Transformer's Data. Copies share their arrays.
struct Level {
  size_t node_count = 0;
  std::map<std::string, Array> tensors;
  std::map<std::string, Csr> containers;  // one group per node: "sub", "obj", a sparse "y"

  // What it takes to undo a batch of B elements, by key; empty outside batches.
  std::map<std::string, Array> slices;      // B + 1 boundaries
  std::map<std::string, Array> increments;  // the B shifts that were added
};

// Nested partitions, finest first. Levels keep the numbers that they have in their file.
struct Nag {
  int first_level = 0;
  std::vector<Level> levels;

  const Level& level(int number) const { return levels.at(number - first_level); }
};

}  // namespace sparsefeed::clusters
