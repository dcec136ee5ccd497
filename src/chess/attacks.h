// Which squares a piece attacks. Sliders use subtraction along their lines: a few more instructions
// than magic tables, but 3 KiB in place of 800, and nothing to set up.
#pragma once

#include <array>

#include "chess/bitboard.h"

namespace sparsefeed::chess {
namespace detail {

// The lines leave out the square itself.
struct Geometry {
  Bitboard file, rank, diagonal, antidiagonal, knight, king;
};

inline constexpr auto kGeometry = [] {
  std::array<Geometry, 64> table{};
  for (int from = 0; from < 64; ++from) {
    for (int to = 0; to < 64; ++to) {
      if (to == from) continue;
      const int files = (to & 7) - (from & 7);
      const int ranks = (to >> 3) - (from >> 3);
      const int distance_squared = files * files + ranks * ranks;
      const Bitboard target = Bitboard{1} << to;
      if (files == 0) table[from].file |= target;
      if (ranks == 0) table[from].rank |= target;
      if (files == ranks) table[from].diagonal |= target;
      if (files == -ranks) table[from].antidiagonal |= target;
      if (distance_squared == 5) table[from].knight |= target;
      if (distance_squared <= 2) table[from].king |= target;
    }
  }
  return table;
}();

// The part of `line` between the nearest blockers on either side of `from`, those included.
constexpr Bitboard line_attacks(Square from, Bitboard line, Bitboard occupied) {
  const Bitboard below = bit(from) - 1;
  const Bitboard blockers_above = occupied & line & ~below;
  const Bitboard blocker_below = bit(highest((occupied & line & below) | 1));
  return line & (blockers_above ^ (blockers_above - blocker_below));
}

}  // namespace detail

constexpr Bitboard pawn_attacks(Color color, Bitboard pawns) {
  return beside(forward(color, pawns));
}
constexpr Bitboard knight_attacks(Square from) { return detail::kGeometry[index(from)].knight; }
constexpr Bitboard king_attacks(Square from) { return detail::kGeometry[index(from)].king; }

// The squares strictly between two that share a line, else none.
constexpr Bitboard between(Square a, Square b) {
  const detail::Geometry& first = detail::kGeometry[index(a)];
  const detail::Geometry& second = detail::kGeometry[index(b)];
  const Bitboard line = (first.file & second.file) | (first.rank & second.rank) |
                        (first.diagonal & second.diagonal) |
                        (first.antidiagonal & second.antidiagonal);
  return line & ((bit(a) - 1) ^ (bit(b) - 1));
}

constexpr Bitboard bishop_attacks(Square from, Bitboard occupied) {
  const detail::Geometry& lines = detail::kGeometry[index(from)];
  return detail::line_attacks(from, lines.diagonal, occupied) |
         detail::line_attacks(from, lines.antidiagonal, occupied);
}

constexpr Bitboard rook_attacks(Square from, Bitboard occupied) {
  const detail::Geometry& lines = detail::kGeometry[index(from)];
  return detail::line_attacks(from, lines.file, occupied) |
         detail::line_attacks(from, lines.rank, occupied);
}

constexpr Bitboard attacks(Color color, PieceType type, Square from, Bitboard occupied) {
  switch (type) {
    case PieceType::kPawn:
      return pawn_attacks(color, bit(from));
    case PieceType::kKnight:
      return knight_attacks(from);
    case PieceType::kBishop:
      return bishop_attacks(from, occupied);
    case PieceType::kRook:
      return rook_attacks(from, occupied);
    case PieceType::kQueen:
      return bishop_attacks(from, occupied) | rook_attacks(from, occupied);
    case PieceType::kKing:
      break;
  }
  return king_attacks(from);
}

}  // namespace sparsefeed::chess
