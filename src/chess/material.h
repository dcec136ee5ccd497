#pragma once

#include <array>

#include "chess/position.h"

namespace sparsefeed::chess {

// In Stockfish's internal units, by PieceType.
inline constexpr std::array<int, 6> kPieceValues = {208, 781, 825, 1276, 2538, 0};

// The side to move's material less the other side's.
inline int material_balance(const Position& position) {
  int balance = 0;
  for (const PieceType type : {PieceType::kPawn, PieceType::kKnight, PieceType::kBishop,
                               PieceType::kRook, PieceType::kQueen}) {
    const Bitboard pieces = position.of(type);
    balance += kPieceValues[index(type)] *
               (count(pieces & position.us()) - count(pieces & position.them()));
  }
  return balance;
}

}  // namespace sparsefeed::chess
