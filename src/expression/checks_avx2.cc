#ifdef __x86_64__

#include "expression/checks_avx2.h"

#include <immintrin.h>

#include "base/cpu.h"

SPARSEFEED_BEGIN_TARGET(SPARSEFEED_AVX2)

#include "chess/lanes/attacks.h"
#include "chess/lanes/avx2.h"

namespace sparsefeed::expression {
namespace {

namespace lanes = chess::lanes;
using lanes::avx2::Lanes;

constexpr size_t kVectors = 64 / Lanes::kWidth;

// A Record's planes on the board, and the mover's king.
struct Boards {
  Lanes occupied, ones, twos, fours, them, king, ahead;
};

void load(const chess::Record& record, Boards& boards, int lane) {
  const uint32_t enemies = record.black_plane ^ -static_cast<uint32_t>(record.black_to_move);
  const auto [ones, twos, fours, them] = chess::Bmi2Kit::deposit(
      {record.type_planes[0], record.type_planes[1], record.type_planes[2], enemies},
      record.occupied);
  lanes::set<uint64_t>(boards.occupied, lane, record.occupied);
  lanes::set<uint64_t>(boards.ones, lane, ones);
  lanes::set<uint64_t>(boards.twos, lane, twos);
  lanes::set<uint64_t>(boards.fours, lane, fours);
  lanes::set<uint64_t>(boards.them, lane, them);
  lanes::set<uint64_t>(boards.king, lane, _tzcnt_u64(fours & ones & ~twos & ~them));
  lanes::set<uint64_t>(boards.ahead, lane, record.black_to_move ? 56 : 8);
}

Lanes checkers(const Boards& boards) {
  const auto& [occupied, ones, twos, fours, them, square, ahead] = boards;
  const lanes::Piece<Lanes> king(square);
  const Lanes pawn_steps = rotate(Lanes(chess::beside(bit(lanes::kStepOrigin))), ahead);
  return them & ((king.diagonal_attacks(occupied) & ones & ~fours) |
                 (king.straight_attacks(occupied) & twos & ~(fours & ones)) |
                 (king.step_attacks(knight_attacks(lanes::kStepOrigin)) & ~(ones | twos | fours)) |
                 (king.step_attacks(king_attacks(lanes::kStepOrigin)) & fours & ones & ~twos) |
                 (king.step_attacks(pawn_steps) & fours & ~(ones ^ twos)));
}

// All are loaded first, for a vector that has just been written lane by lane is slow to read.
[[gnu::flatten]] void find_checks(const chess::Record* records, std::span<const uint8_t> chosen,
                                  Word* out) {
  if (chosen.empty()) return;
  std::array<Boards, kVectors> boards;
  const size_t vectors = (chosen.size() + Lanes::kWidth - 1) / Lanes::kWidth;
  for (size_t v = 0; v < vectors; ++v) {
    for (int lane = 0; lane < Lanes::kWidth; ++lane)
      load(records[chosen[std::min(v * Lanes::kWidth + lane, chosen.size() - 1)]], boards[v], lane);
  }
  uint64_t safe = 0;
  for (size_t v = 0; v < vectors; ++v)
    safe |= uint64_t{(checkers(boards[v]) == Lanes(0)).bits()} << v * Lanes::kWidth;
  for (size_t i = 0; i < chosen.size(); ++i) out[chosen[i]] = static_cast<Word>(~safe >> i & 1);
}

}  // namespace
}  // namespace sparsefeed::expression

SPARSEFEED_END_TARGET

void sparsefeed::expression::find_checks_avx2(const chess::Record* records,
                                              std::span<const uint8_t> chosen, Word* out) {
  find_checks(records, chosen, out);
}

#endif
