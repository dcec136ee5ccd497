// Covers a tile with overlapping pieces of bounded size, so that a network can be evaluated on a
// tile of any size. Saved streams depend on every cut: docs/cluster-order.md defines them.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "clusters/arrays/nodes.h"
#include "clusters/operations/tile.h"

namespace sparsefeed::clusters {

struct PieceOptions {
  void validate() const;

  uint64_t max_points = 0;  // of a piece, its margin included
  double margin = 0;
};

// A piece's core is the level-1 nodes that it answers for, and its margin those around them. It is
// described by bounds, so that a stream keeps nothing for each node of its tiles.
struct Piece {
  using Rank = std::pair<double, Node>;  // a coordinate or a squared distance; numbers break ties

  struct Axis {
    Rank first, end;           // the core's nodes rank from `first` on and before `end`
    double low = 0, high = 0;  // the core's bounding box
  };

  std::array<Axis, 3> axes;
  Rank farthest;             // the margin's last node, by its distance from the box
  uint64_t points = 0;       // in all
  uint64_t core_points = 0;  // of those
  bool is_narrowed = false;  // the whole margin did not fit
};

// The tile must have level 1. Which other levels and keys it has makes no difference.
std::vector<Piece> plan_pieces(const Tile& tile, const PieceOptions& options);

// Every level has "node_id" and the mask "counts". Each node counts in one of a tile's pieces.
Nag read_piece(const Tile& tile, const Piece& piece, bool node_size);

}  // namespace sparsefeed::clusters
