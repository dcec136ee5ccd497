// The sampling that Superpoint Transformer does on the GPU before each step. It is a pure function
// of a key and the data. Saved streams depend on every draw: docs/clusters.md defines them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "clusters/arrays/nag.h"
#include "clusters/operations/tile.h"

namespace sparsefeed::clusters {

// The defaults change nothing.
struct SampleOptions {
  // Thins out each level-1 segment; see points_kept().
  struct Points {
    uint32_t n_min = 32;
    uint32_t n_max = 128;
  };

  // Neighbourhoods of level-1 nodes drawn at random.
  struct Crops {
    size_t count = 4;  // over all tiles together
    double radius = 0;
    bool cylinder = false;      // height does not count
    size_t max_nodes = 10'000;  // the nearest
  };

  // Adds "node_size" to levels 1 and up: the level-0 points under each node before any sampling.
  bool node_size = false;
  std::optional<Points> points;
  std::optional<Crops> crops;
  // These three apply to each level from 1 up, over all elements together.
  double drop_fraction = 0;
  std::vector<double> drop_fractions;  // in its place: one for each level, from level 1 on
  std::optional<size_t> max_nodes;
  NodeIds node_ids = NodeIds::kOmit;

  void validate() const;
  bool keeps_all() const;
};

struct Sample {
  // One NAG per crop, or else per tile, ready for batch(). Those left empty are left out.
  std::vector<Nag> elements;
  // Which tile each element came from.
  std::vector<size_t> tiles;
};

// The tiles must have the same levels, level 1 among them, and level 0 too to sample points.
Sample sample(std::span<const Tile> tiles, const SampleOptions& options, uint64_t key);

// floor(n_max * tanh(size / n_max)) in float32, raised to n_min and then capped at `size`.
uint32_t points_kept(uint32_t size, const SampleOptions::Points& options);

}  // namespace sparsefeed::clusters
