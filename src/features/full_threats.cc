#include "features/full_threats.h"

#include <cassert>

#include "chess/attacks.h"

namespace sparsefeed::features {
namespace {

using chess::PieceType;

constexpr uint16_t kNone = UINT16_MAX;

std::vector<PieceType> targets_of(PieceType attacker) {
  using enum PieceType;
  if (attacker == kPawn) return {kKnight, kRook};
  if (attacker == kBishop || attacker == kRook) return {kPawn, kKnight, kBishop, kRook};
  return {kPawn, kKnight, kBishop, kRook, kQueen};
}

// The indices as a viewer with White's pieces has them, who does not mirror. It takes kernel
// pieces.
class Numbering {
 public:
  static const Numbering& instance() {
    static const Numbering numbering;
    return numbering;
  }

  const std::array<uint16_t, 128>& starts() const { return starts_; }

  int32_t index_of(int piece, int from, int target, int to) const {
    if (std::max(piece, target) / 2 == index(PieceType::kKing)) return kNoFeature;
    const uint16_t start = starts_[10 * piece + target];
    const uint16_t attack = attacks_[make_pair_code(piece, from, to)];
    return start == kNone || attack == kNone ? kNoFeature : start + attack;
  }

 private:
  Numbering() {
    using enum PieceType;
    starts_.fill(kNone);
    int next = 0;
    for (const int enemy : {0, 1}) {
      for (const PieceType type : {kPawn, kKnight, kBishop, kRook, kQueen}) {
        const int piece = 2 * index(type) + enemy;
        const int size = number_attacks(piece);
        for (const int enemy_target : {0, 1}) {
          for (const PieceType target : targets_of(type)) {
            starts_[10 * piece + 2 * index(target) + enemy_target] = static_cast<uint16_t>(next);
            next += size;
          }
        }
      }
    }
    assert(next == FullThreats::kInputs);
  }

  // Numbers its attacks on an empty board, and returns how many there are.
  int number_attacks(int piece) {
    const auto type = static_cast<PieceType>(piece / 2);
    const int edge = type == PieceType::kPawn ? 8 : 0;
    uint16_t next = 0;
    for (int from = edge; from < 64 - edge; ++from) {
      chess::Bitboard rest =
          attacks(static_cast<chess::Color>(piece % 2), type, static_cast<chess::Square>(from), 0);
      while (rest != 0)
        attacks_[make_pair_code(piece, from, index(chess::pop_lowest(rest)))] = next++;
    }
    return next;
  }

  alignas(64) std::array<uint16_t, 128> starts_;
  std::vector<uint16_t> attacks_ = std::vector<uint16_t>(make_pair_code(10, 0, 0), kNone);
};

int32_t threat_index(const PairTable::Question& asked) {
  const int mask = 56 * asked.view ^ 7 * asked.half;
  std::pair attacker(kernel_piece(asked.piece) ^ asked.view, asked.from ^ mask);
  std::pair target(kernel_piece(asked.target) ^ asked.view, asked.to ^ mask);
  // Pieces of one type attack each other, and the one on the higher square as seen counts. Both
  // rows list the pair where the piece on the really higher square has it, as the AVX-512 kernel
  // does.
  if (asked.piece % 6 == asked.target % 6) {
    if (asked.from < asked.to) return kNoFeature;
    if (attacker.second < target.second) std::swap(attacker, target);
  }
  return Numbering::instance().index_of(attacker.first, attacker.second, target.first,
                                        target.second);
}

}  // namespace

const std::array<uint16_t, 128>& FullThreats::starts() { return Numbering::instance().starts(); }

const PairTable& FullThreats::table() {
  static const PairTable instance(PairTable::Kind::kAttacks, kInputs, threat_index);
  return instance;
}

}  // namespace sparsefeed::features
