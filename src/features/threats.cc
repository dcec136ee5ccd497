#include "features/threats.h"

#include <cassert>
#include <span>
#include <vector>

namespace sparsefeed::features {
namespace {

using chess::Color;
using chess::PieceType;

// Fills in a number for each attack on an empty board, and returns how many there are.
int number_attacks(Color color, PieceType type, std::span<uint16_t> numbers) {
  const int edge = type == PieceType::kPawn ? 8 : 0;
  uint16_t next = 0;
  for (int from = edge; from < 64 - edge; ++from) {
    chess::Bitboard targets = attacks(color, type, static_cast<chess::Square>(from), 0);
    while (targets != 0) numbers[64 * from + index(chess::pop_lowest(targets))] = next++;
  }
  return next;
}

std::vector<PieceType> targets_of(PieceType attacker) {
  using enum PieceType;
  if (attacker == kPawn) return {kKnight, kRook};
  if (attacker == kBishop || attacker == kRook) return {kPawn, kKnight, kBishop, kRook};
  return {kPawn, kKnight, kBishop, kRook, kQueen};
}

}  // namespace

Threats::Tables::Tables() {
  using enum PieceType;
  int next = 0;
  for (const int enemy : {0, 1}) {
    for (const PieceType type : {kPawn, kKnight, kBishop, kRook, kQueen}) {
      const size_t kind = type == kPawn ? enemy : index(type) + 1;
      const int size =
          number_attacks(static_cast<Color>(enemy), type, std::span(moves).subspan(kind << 12));
      for (const int enemy_target : {0, 1}) {
        for (const PieceType target : targets_of(type)) {
          starts[10 * (2 * index(type) + enemy) + 2 * index(target) + enemy_target] =
              static_cast<uint16_t>(next);
          next += size;
        }
      }
    }
  }
  assert(next == inputs());
}

const Threats::Tables& Threats::shared_tables() {
  static const Tables instance;
  return instance;
}

}  // namespace sparsefeed::features
