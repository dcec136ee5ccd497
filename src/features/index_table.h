// The answers of a user's index function, as a features file has them. docs/features.md has the
// layout.
#pragma once

#include <cstdint>
#include <span>

namespace sparsefeed::features {

// In place of an index: no feature.
inline constexpr int32_t kNoFeature = -1;

// A table's pieces are 6 * colour + type.
inline constexpr int kPieces = 12;

// The kernels' pieces are 2 * type + colour, so that pawns come first.
constexpr int kernel_piece(int piece) { return 2 * (piece % 6) + piece / 6; }

// Whether a set's indices need 32 bits. The largest 16-bit number is kept for "no feature".
constexpr bool is_wide(int inputs) { return inputs > UINT16_MAX; }

struct IndexTable {
  // By view, king, piece and square.
  static constexpr size_t kPieceEntries = size_t{2} * 64 * kPieces * 64;
  // By view, the king's half of the board, the two pieces, and their two squares.
  static constexpr size_t pair_entries(size_t pieces) { return pieces * pieces * 2 * 2 * 64 * 64; }

  int inputs = 0;
  std::span<const int32_t> entries;  // each below `inputs`, or kNoFeature
};

}  // namespace sparsefeed::features
