#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "chess/types.h"

namespace sparsefeed::chess {

// A set of squares: bit s stands for square s.
using Bitboard = uint64_t;

inline constexpr Bitboard kFileA = 0x0101010101010101;
inline constexpr Bitboard kFileH = kFileA << 7;

constexpr Bitboard bit(Square square) { return Bitboard{1} << index(square); }
constexpr Bitboard rank_mask(int rank) { return Bitboard{0xff} << (8 * rank); }
constexpr Bitboard file_mask(int file) { return kFileA << file; }

// Ranks counted from `color`'s own side.
constexpr Bitboard rank_mask(Color color, int rank) {
  return rank_mask(color == Color::kWhite ? rank : 7 - rank);
}

// Every square or none: a choice without a branch.
constexpr Bitboard all_if(Bitboard any) { return Bitboard{0} - static_cast<Bitboard>(any != 0); }

constexpr int count(Bitboard squares) { return std::popcount(squares); }
// std::has_single_bit counts, which is a call where POPCNT cannot be assumed.
constexpr bool is_single(Bitboard squares) { return (squares ^ (squares - 1)) > squares - 1; }
constexpr Square lowest(Bitboard squares) { return static_cast<Square>(std::countr_zero(squares)); }
constexpr Square highest(Bitboard squares) {
  return static_cast<Square>(63 - std::countl_zero(squares));
}

constexpr Square pop_lowest(Bitboard& squares) {
  const Square square = lowest(squares);
  squares &= squares - 1;
  return square;
}

// One rank ahead, as `color` sees it.
constexpr Bitboard forward(Color color, Bitboard squares) {
  return color == Color::kWhite ? squares << 8 : squares >> 8;
}

constexpr Bitboard beside(Bitboard squares) {
  return (squares & ~kFileH) << 1 | (squares & ~kFileA) >> 1;
}

namespace detail {

inline constexpr auto kNthBitOfByte = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (int byte = 0; byte < 256; ++byte) {
    int n = 0;
    for (Bitboard rest = byte; rest != 0;)
      table[byte][n++] = static_cast<uint8_t>(pop_lowest(rest));
  }
  return table;
}();

}  // namespace detail

// The n-th lowest square, from 0; n must be below count(squares). Running totals per rank find it
// without a loop, whose exit the CPU could not predict.
constexpr Square nth_square(Bitboard squares, int n) {
  constexpr uint64_t kHighBits = kFileH;
  uint64_t per_rank = squares - (squares >> 1 & 0x5555555555555555);
  per_rank = (per_rank & 0x3333333333333333) + (per_rank >> 2 & 0x3333333333333333);
  per_rank = (per_rank + (per_rank >> 4)) & 0x0f0f0f0f0f0f0f0f;
  const uint64_t totals = per_rank * kFileA;
  const uint64_t ranks_past_n = ((totals | kHighBits) - (n + 1) * kFileA) & kHighBits;
  const int rank_start = std::countr_zero(ranks_past_n) - 7;
  const uint64_t before = totals << 8 >> rank_start & 0xff;
  return static_cast<Square>(rank_start +
                             detail::kNthBitOfByte[squares >> rank_start & 0xff][n - before]);
}

}  // namespace sparsefeed::chess
