#pragma once

#include <vector>

#include "chess/position.h"

namespace sparsefeed::chess {

// Whether the mover has that right, and nothing stands in the way. Checks aside.
bool castling_fits(const Position& position, Move move);

// The kind of a move from `from` to `to` that is not castling.
inline Move::Kind kind_of(const Position& position, Square from, Square to) {
  const Bitboard pawn_to = (position.pawns >> index(from) & 1) << index(to);
  if (pawn_to & (rank_mask(0) | rank_mask(7))) [[unlikely]] {
    return Move::Kind::kPromotion;
  }
  return pawn_to & position.en_passant ? Move::Kind::kEnPassant : Move::Kind::kOrdinary;
}

namespace detail {

// On an empty board, by colour, type and square. A pawn's has its pushes and its captures.
inline constexpr auto kReach = [] {
  std::array<std::array<std::array<Bitboard, 64>, 6>, 2> table{};
  for (const Color color : {Color::kWhite, Color::kBlack}) {
    for (int square = 0; square < 64; ++square) {
      const auto from = static_cast<Square>(square);
      for (int type = 0; type < 6; ++type)
        table[index(color)][type][square] = attacks(color, static_cast<PieceType>(type), from, 0);
      const Bitboard ahead = forward(color, bit(from));
      table[index(color)][0][square] |= ahead | (forward(color, ahead) & rank_mask(color, 3));
    }
  }
  return table;
}();

}  // namespace detail

// Whether any sixteen bits are a move that can be played: one of the right kind, which its piece
// can make and which takes no king. Checks aside. It has no branch on the type of piece.
inline bool fits(const Position& position, Move move) {
  if (move.kind() == Move::Kind::kCastling) [[unlikely]] {
    return castling_fits(position, move);
  }
  const Square from = move.from();
  const Bitboard reach =
      detail::kReach[index(position.side_to_move)][index(position.type_at(from))][index(from)];
  // A pawn captures if and only if it leaves its file.
  const Bitboard barred_to_pawns =
      (position.them() | position.en_passant) ^ ~file_mask(file_of(from));
  const Bitboard barred = ~reach | position.us() | position.kings |
                          (barred_to_pawns & all_if(position.pawns & bit(from)));
  const Move::Kind kind = kind_of(position, from, move.to());
  return ((bit(from) & ~position.us()) | (bit(move.to()) & barred) |
          (between(from, move.to()) & position.occupied())) == 0 &&
         move.kind() == kind &&
         (kind == Move::Kind::kPromotion || move.promoted() == PieceType::kKnight);
}

// For a move that fits.
bool is_legal(const Position& position, Move move);

// Every legal move, Chess960 castling included.
std::vector<Move> legal_moves(const Position& position);

}  // namespace sparsefeed::chess
