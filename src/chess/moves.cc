#include "chess/moves.h"

#include <algorithm>

namespace sparsefeed::chess {
namespace {

// Both ends included; they must share a rank.
Bitboard stretch(Square a, Square b) {
  const auto [low, high] = std::minmax(a, b);
  return (bit(high) << 1) - bit(low);
}

void add_moves_from(const Position& position, Square from, std::vector<Move>& moves) {
  const bool pawn = (position.pawns & bit(from)) != 0;
  for (Bitboard rest = targets(position, from); rest != 0;) {
    const Square to = pop_lowest(rest);
    if (pawn && (bit(to) & rank_mask(position.side_to_move, 7))) {
      for (const PieceType type :
           {PieceType::kKnight, PieceType::kBishop, PieceType::kRook, PieceType::kQueen}) {
        moves.emplace_back(from, to, Move::Kind::kPromotion, type);
      }
    } else {
      const bool en_passant = pawn && bit(to) == position.en_passant;
      moves.emplace_back(from, to, en_passant ? Move::Kind::kEnPassant : Move::Kind::kOrdinary);
    }
  }
}

}  // namespace

bool castling_fits(const Position& position, Move move) {
  if (move != Move(position.king(position.side_to_move), move.to(), Move::Kind::kCastling) ||
      (position.castling_rooks & position.us() & bit(move.to())) == 0) {
    return false;
  }
  const CastledSquares castled(move);
  const Bitboard others = position.occupied() & ~bit(move.from()) & ~bit(move.to());
  return ((stretch(move.from(), castled.king) | stretch(move.to(), castled.rook)) & others) == 0;
}

bool is_legal(const Position& position, Move move) {
  const Color mover = position.side_to_move;
  if (move.kind() == Move::Kind::kOrdinary) {
    // Only where the pieces stand matters, and that is quicker to have than the whole position.
    const Bitboard from = bit(move.from());
    const Bitboard to = bit(move.to());
    Position after = position;
    after.colors[index(mover)] ^= from | to;
    after.colors[index(~mover)] &= ~to;
    return !after.attacked_by(~mover, position.kings & from ? move.to() : position.king(mover));
  }
  if (move.kind() == Move::Kind::kCastling) {
    for (Bitboard path = stretch(move.from(), CastledSquares(move).king); path != 0;) {
      if (position.attacked_by(~mover, pop_lowest(path))) return false;
    }
  }
  Position after = position;
  after.play(move);
  return !after.attacked_by(~mover, after.king(mover));
}

std::vector<Move> legal_moves(const Position& position) {
  const Color mover = position.side_to_move;
  std::vector<Move> moves;
  moves.reserve(64);
  for (Bitboard pieces = position.us(); pieces != 0;) {
    add_moves_from(position, pop_lowest(pieces), moves);
  }
  for (Bitboard rooks = position.castling_rooks & position.us(); rooks != 0;) {
    const Move castling(position.king(mover), pop_lowest(rooks), Move::Kind::kCastling);
    if (castling_fits(position, castling)) moves.push_back(castling);
  }
  std::erase_if(moves, [&](Move move) { return !is_legal(position, move); });
  return moves;
}

}  // namespace sparsefeed::chess
