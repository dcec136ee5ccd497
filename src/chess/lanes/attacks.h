// Which squares one piece per lane attacks, with no branches and no tables in memory. V is a lane
// type; include this inside its target region.
#pragma once

#include "chess/lanes/bits.h"

namespace sparsefeed::chess::lanes {

// Steps are given as seen from c3, which is far enough from the edges for all of them.
inline constexpr Square kStepOrigin = make_square(2, 2);

template <class V>
class Piece {
 public:
  explicit Piece(V square)
      : square_(square),
        bit_(V(1) << square),
        file_(repeat_low_byte(square & V(7))),
        ranks_up_(subtract_bytes(V(0x0706050403020100), repeat_low_byte(square >> 3))) {}

  V bit() const { return bit_; }

  V diagonal_attacks(V occupied) const {
    return crossing_ranks(add_bytes(file_, ranks_up_), occupied) |
           crossing_ranks(subtract_bytes(file_, ranks_up_), occupied);
  }

  V straight_attacks(V occupied) const {
    const V rank = look_up(V::table(0xff, 0), ranks_up_);
    const V blockers = (occupied ^ bit_) & rank;
    const V leftwards = mirror_files(mirror_files(blockers) - (V(1) << (square_ ^ V(7))));
    return crossing_ranks(file_, occupied) | (((blockers - bit_) ^ leftwards) & rank);
  }

  // Moves the steps here, and drops the ones that wrapped around the board.
  V step_attacks(V steps) const {
    const V nearby_files = look_up(V::table(0xe0f0f87c3e1f0f07, 0), file_);
    return shift(steps, square_ - V(index(kStepOrigin))) & nearby_files;
  }

 private:
  // Along the line that has a square on these files, rank by rank. Subtracting the piece from the
  // blockers flips every square up to the first one above it. Mirrored, the same finds the first
  // one below.
  V crossing_ranks(V files, V occupied) const {
    const V line = look_up(V::table(0x8040201008040201, 0), files);
    const V blockers = (occupied ^ bit_) & line;
    return ((blockers - bit_) ^ mirror_ranks(mirror_ranks(blockers) - mirror_ranks(bit_))) & line;
  }

  V square_;
  V bit_;
  V file_;      // in every byte
  V ranks_up_;  // in each rank's byte, how far above the piece that rank is
};

}  // namespace sparsefeed::chess::lanes
