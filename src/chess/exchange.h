// Static exchange evaluation, as docs/expressions.md defines `see`.
#pragma once

#include <algorithm>
#include <array>

#include "chess/position.h"

namespace sparsefeed::chess {

// By PieceType. A king is never taken.
inline constexpr std::array<int, 6> kExchangeValues = {100, 300, 300, 500, 900, 0};

// What the mover gains if both sides go on taking on the move's square for as long as that pays.
// Pins are ignored. Any sixteen bits will do for the move.
inline int static_exchange(const Position& position, Move move) {
  if (move == Move() || move.kind() == Move::Kind::kCastling) return 0;
  const Square square = move.to();
  const auto value_at = [&](Square at) { return kExchangeValues[index(position.type_at(at))]; };
  Bitboard occupied = position.occupied() & ~(bit(move.from()) | bit(square));
  int gain = position.them() & bit(square) ? value_at(square) : 0;
  int at_stake = value_at(move.from());
  if (move.kind() == Move::Kind::kEnPassant) {
    gain = kExchangeValues[0];
    occupied &= ~forward(~position.side_to_move, bit(square));
  } else if (move.kind() == Move::Kind::kPromotion) {
    at_stake = kExchangeValues[index(move.promoted())];
    gain += at_stake - kExchangeValues[0];
  }

  const Bitboard steppers =
      (pawn_attacks(Color::kBlack, bit(square)) & position.pawns & position.of(Color::kWhite)) |
      (pawn_attacks(Color::kWhite, bit(square)) & position.pawns & position.of(Color::kBlack)) |
      (knight_attacks(square) & position.knights()) | (king_attacks(square) & position.kings);

  // The result is `gain` held between what each side can get by stopping, so one pass finds it.
  int least = -kExchangeValues[index(PieceType::kQueen)];
  int most = gain;
  for (bool mover_takes = false; least < most; mover_takes = !mover_takes) {
    const Bitboard attackers =
        occupied & (steppers | (bishop_attacks(square, occupied) & position.diagonal) |
                    (rook_attacks(square, occupied) & position.straight));
    const Bitboard own = attackers & (mover_takes ? position.us() : position.them());
    const Bitboard others = own & ~position.kings;
    if (others == 0) {
      if (own != 0 && own == attackers) gain += mover_takes ? at_stake : -at_stake;
      break;
    }
    Bitboard cheapest = others;
    for (const PieceType type :
         {PieceType::kRook, PieceType::kBishop, PieceType::kKnight, PieceType::kPawn}) {
      if (const Bitboard of_type = others & position.of(type)) cheapest = of_type;
    }
    gain += mover_takes ? at_stake : -at_stake;
    if (mover_takes) {
      most = std::clamp(gain, least, most);
    } else {
      least = std::clamp(gain, least, most);
    }
    at_stake = value_at(lowest(cheapest));
    occupied ^= bit(lowest(cheapest));
  }
  return std::clamp(gain, least, most);
}

}  // namespace sparsefeed::chess
