#pragma once

#include <vector>

#include "chess/position.h"

namespace sparsefeed::chess {

// Whether the mover has that right, and nothing stands in the way. Checks aside.
bool castling_fits(const Position& position, Move move);

// The kind of a move from `from` to `to` that is not castling.
inline Move::Kind kind_of(const Position& position, Square from, Square to) {
  const Bitboard pawn_to = (position.pawns & bit(from)) != 0 ? bit(to) : 0;
  if (pawn_to & (rank_mask(0) | rank_mask(7))) return Move::Kind::kPromotion;
  return pawn_to & position.en_passant ? Move::Kind::kEnPassant : Move::Kind::kOrdinary;
}

// Whether any sixteen bits are a move that can be played: one of the right kind, which its piece
// can make and which takes no king. Checks aside. It has no branch on the type of piece.
inline bool fits(const Position& position, Move move) {
  if (move.kind() == Move::Kind::kCastling) [[unlikely]] {
    return castling_fits(position, move);
  }
  const Bitboard from = bit(move.from());
  const Bitboard to = bit(move.to());
  const auto if_in = [from](Bitboard set) { return Bitboard{0} - ((set & from) != 0 ? 1 : 0); };
  const Bitboard reach = (if_in(position.pawns) & pawn_targets(position, move.from())) |
                         (if_in(position.knights()) & knight_attacks(move.from())) |
                         (if_in(position.kings) & king_attacks(move.from())) |
                         (if_in(position.diagonal) & diagonals_through(move.from())) |
                         (if_in(position.straight) & straights_through(move.from()));
  const Move::Kind kind = kind_of(position, move.from(), move.to());
  return (reach & if_in(position.us()) & to & ~(position.us() | position.kings)) != 0 &&
         (between(move.from(), move.to()) & position.occupied()) == 0 && move.kind() == kind &&
         (kind == Move::Kind::kPromotion || move.promoted() == PieceType::kKnight);
}

// For a move that fits.
bool is_legal(const Position& position, Move move);

// Every legal move, Chess960 castling included.
std::vector<Move> legal_moves(const Position& position);

}  // namespace sparsefeed::chess
