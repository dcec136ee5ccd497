#include "features/king_piece.h"

#include "base/error.h"

namespace sparsefeed::features {
namespace {

using chess::Color;
using chess::Square;

constexpr int kPlanesWithOneKing = 11;
constexpr uint32_t kMostBuckets = 64;

// The "hm" sets mirror the king to the king's side, and number its 32 squares down from h8.
int hm_mask(Color view, Square king) { return upright_and_mirrored(view, king) ^ 7; }

int hm_bucket(Color view, Square king) {
  const auto seen = static_cast<Square>(index(king) ^ hm_mask(view, king));
  return 4 * (7 - rank_of(seen)) + (7 - file_of(seen));
}

}  // namespace

template <class BankFor>
KingPiece::KingPiece(int inputs, Planes planes, bool factorized, const BankFor& bank_for)
    : unfactorized_inputs_(inputs),
      inputs_(inputs + (factorized ? 768 : 0)),
      planes_(planes),
      factorized_(factorized) {
  for (const Color view : {Color::kWhite, Color::kBlack}) {
    for (int king = 0; king < 64; ++king) {
      const auto [start, mask] = bank_for(view, static_cast<Square>(king));
      banks_[index(view)][king] = {static_cast<uint16_t>(start), static_cast<uint16_t>(mask)};
    }
  }
}

KingPiece KingPiece::half_kp(bool factorized) {
  KingPiece set(64 * 641, {}, factorized, [](Color view, Square king) {
    const int mask = view == Color::kBlack ? 63 : 0;
    return std::pair(1 + 641 * (index(king) ^ mask), mask);
  });
  set.without_kings_ = true;
  if (factorized) set.inputs_ = set.unfactorized_inputs_ + 64 + 640;
  return set;
}

KingPiece KingPiece::half_ka(bool factorized) {
  return {64 * 769, {}, factorized, [](Color view, Square king) {
            return std::pair(1 + 769 * (index(king) ^ upright(view)), upright(view));
          }};
}

KingPiece KingPiece::half_ka_v2(bool factorized) {
  return {64 * 64 * kPlanesWithOneKing,
          {.last_plane = 64 * (kPlanesWithOneKing - 1)},
          factorized,
          [](Color view, Square king) {
            return std::pair(64 * kPlanesWithOneKing * (index(king) ^ upright(view)),
                             upright(view));
          }};
}

KingPiece KingPiece::half_ka_v2_hm_2025(bool factorized) {
  return {32 * 64 * kPlanesWithOneKing,
          {.last_plane = 64 * (kPlanesWithOneKing - 1)},
          factorized,
          [](Color view, Square king) {
            return std::pair(64 * kPlanesWithOneKing * hm_bucket(view, king), hm_mask(view, king));
          }};
}

KingPiece KingPiece::half_ka_v2_hm_2026() {
  return {32 * 768, {}, false, [](Color view, Square king) {
            return std::pair(768 * hm_bucket(view, king), hm_mask(view, king));
          }};
}

KingPiece KingPiece::king_buckets(std::span<const uint32_t> table) {
  if (table.size() != 32 && table.size() != 64) {
    fail(ErrorKind::kInvalidArgument,
         "king_buckets has {} numbers; KingBuckets needs 64, or 32 for a mirrored board",
         table.size());
  }
  const uint32_t last = std::ranges::max(table);
  if (last >= kMostBuckets) {
    fail(ErrorKind::kInvalidArgument, "king_buckets holds {}; bucket numbers go from 0 to {}", last,
         kMostBuckets - 1);
  }
  const bool mirrored = table.size() == 32;
  return {768 * static_cast<int>(last + 1),
          {.type_step = 64, .enemy_step = 384},
          false,
          [&](Color view, Square king) {
            const int mask = mirrored ? upright_and_mirrored(view, king) : upright(view);
            const auto seen = static_cast<Square>(index(king) ^ mask);
            return std::pair(768 * table[(mirrored ? 4 : 8) * rank_of(seen) + file_of(seen)], mask);
          }};
}

KingPiece KingPiece::chess768() { return king_buckets(std::array<uint32_t, 64>{}); }

}  // namespace sparsefeed::features
