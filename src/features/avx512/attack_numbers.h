// An attack's number, as FullThreats::starts describes it.
// Include it inside an AVX-512 target region.
//
// A type's attacks on an empty board are numbered by origin and then by goal. Turning the board by
// half a circle reverses that order, so only those to a higher square need a rule.
#pragma once

#include "features/avx512/bytes.h"

namespace sparsefeed::features::avx512 {

struct AttackTables {
  consteval AttackTables() {
    for (int type = 0; type < 5; ++type) {
      int total = 0;
      for (int from = 0; from < 64; ++from) {
        const auto origin = static_cast<chess::Square>(from);
        const chess::Bitboard goals =
            type == 0 && from < 8
                ? 0
                : attacks(chess::Color::kWhite, static_cast<chess::PieceType>(type), origin, 0);
        const chess::Bitboard lower = bit(origin) - 1;
        first_upward[type][from] = static_cast<uint16_t>(total + chess::count(goals & lower));
        total += chess::count(goals);
        if (type > 1 || chess::rank_of(origin) != 3) continue;
        uint16_t earlier = 0;
        for (chess::Bitboard rest = goals & ~lower; rest != 0; ++earlier)
          earlier_steps[8 * (index(chess::pop_lowest(rest)) - from) % 128 + from % 8] = earlier;
      }
      last[type] = static_cast<uint16_t>(total - 1);
    }
  }

  alignas(64) std::array<std::array<uint16_t, 64>, 5> first_upward{};  // by type and origin
  // For pawns and knights, by 8 * (goal - origin) + file, in seven bits.
  std::array<uint16_t, 128> earlier_steps{};
  std::array<uint16_t, 64> last{};  // by type
};

inline constexpr AttackTables kAttackTables;

// A pawn that attacks downwards is an enemy's.
inline Words number_attacks(Words type, Words origin, Words goal) {
  const auto& [first_upward, earlier_steps, last] = kAttackTables;
  const auto downward = goal < origin;
  const Words from = downward ? 63 - origin : origin;
  const Words to = downward ? 63 - goal : goal;
  const Words to_west = from & 7;
  const Words to_east = 7 - to_west;
  const Words file = to & 7;
  const Words ranks = (to >> 3) - (from >> 3);

  // Each counts the upward attacks that come before this one, ray by ray.
  const Words north_west = min(to_west, file + ranks > to_west ? ranks : ranks - 1);
  const Words diagonal = look_up(first_upward[2], from) +
                         (ranks == 0 ? Words{} : north_west + min(to_east, ranks - 1));
  const Words north = file > to_west ? ranks : ranks - 1;
  const Words straight =
      look_up(first_upward[3], from) + (ranks == 0 ? to - from - 1 : to_east + north);
  const Words pawn = look_up(first_upward[0], from);
  const Words knight = look_up(first_upward[1], from);
  const Words step =
      (type == 0 ? pawn : knight) + look_up(earlier_steps, (8 * (to - from) + to_west) & 127);

  const Words slide = (type == 3 ? Words{} : diagonal) + (type == 2 ? Words{} : straight);
  const Words number = type < 2 ? step : slide;
  const Words reversed = look_up(last, type) - number;
  return downward ? reversed : number;
}

}  // namespace sparsefeed::features::avx512
