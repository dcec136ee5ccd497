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

// One view's part of a table of pieces, for one square of its king.
class TableBank {
 public:
  TableBank(const IndexTable& table, int view, int king)
      : entries_(table.entries.subspan(size_t{kPieces} * 64 * (64 * view + king))),
        view_(view),
        king_(king) {}

  // These two read the rule off a few entries, and `follows` checks it on all.
  Bank guess_bank() const {
    const int mask = guess_mask();
    return {static_cast<uint16_t>(at(0, 0, probe()) - (probe() ^ mask)),
            static_cast<uint16_t>(mask)};
  }

  Planes guess_planes() const {
    const Bank bank = guess_bank();
    const auto plane = [&](int type, int enemy, int square) {
      return static_cast<uint16_t>(at(type, enemy, square) - bank.start - (square ^ bank.mask));
    };
    return {plane(1, 0, probe()), plane(0, 1, probe()), plane(5, 0, king_), plane(5, 1, probe())};
  }

  bool lacks_kings() const { return at(5, 0, king_) == kNoFeature; }

  bool follows(Bank bank, Planes planes, bool without_kings) const {
    for (int piece = 0; piece < kPieces; ++piece) {
      const int type = piece % 6;
      const int enemy = piece / 6;
      const int plane = type < 5     ? planes.type_step * type + planes.enemy_step * enemy
                        : enemy == 1 ? planes.enemy_king
                                     : planes.own_king;
      for (int square = 0; square < 64; ++square) {
        const bool can_stand =
            (square == king_) == (piece == 5) && (type != 0 || (square >= 8 && square < 56));
        const int32_t rule = without_kings && type == 5
                                 ? kNoFeature
                                 : static_cast<uint16_t>(bank.start + (square ^ bank.mask) + plane);
        if (can_stand && at(type, enemy, square) != rule) return false;
      }
    }
    return true;
  }

 private:
  int32_t at(int type, int enemy, int square) const {
    return entries_[64 * (6 * (enemy ^ view_) + type) + square];
  }

  // A square for any piece, which differs from the king's in two bits at least.
  int probe() const { return 27 ^ (king_ & 3); }

  // A bit is in the mask if setting it in a square lowers the index.
  int guess_mask() const {
    int mask = 0;
    for (int bit = 1; bit < 64; bit *= 2) {
      if (at(1, 0, probe() | bit) < at(1, 0, probe() & ~bit)) mask |= bit;
    }
    return mask;
  }

  std::span<const int32_t> entries_;
  int view_;
  int king_;
};

}  // namespace

template <class BankFor>
KingPiece::KingPiece(int inputs, Planes planes, bool factorized, const BankFor& bank_for)
    : unfactorized_inputs_(inputs),
      inputs_(inputs + (factorized ? 768 : 0)),
      planes_{planes, planes},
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
          {.enemy_king = 64 * (kPlanesWithOneKing - 1)},
          factorized,
          [](Color view, Square king) {
            return std::pair(64 * kPlanesWithOneKing * (index(king) ^ upright(view)),
                             upright(view));
          }};
}

KingPiece KingPiece::half_ka_v2_hm_2025(bool factorized) {
  return {32 * 64 * kPlanesWithOneKing,
          {.enemy_king = 64 * (kPlanesWithOneKing - 1)},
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
          {.type_step = 64, .enemy_step = 384, .own_king = 320, .enemy_king = 704},
          false,
          [&](Color view, Square king) {
            const int mask = mirrored ? upright_and_mirrored(view, king) : upright(view);
            const auto seen = static_cast<Square>(index(king) ^ mask);
            return std::pair(768 * table[(mirrored ? 4 : 8) * rank_of(seen) + file_of(seen)], mask);
          }};
}

std::optional<KingPiece> KingPiece::fit(const IndexTable& table) {
  if (is_wide(table.inputs)) return std::nullopt;
  KingPiece set(table.inputs, {}, false, [&](Color view, Square king) {
    return TableBank(table, index(view), index(king)).guess_bank();
  });
  set.without_kings_ = TableBank(table, 0, 0).lacks_kings();
  for (const int view : {0, 1}) {
    set.planes_[view] = TableBank(table, view, 0).guess_planes();
    for (int king = 0; king < 64; ++king) {
      if (!TableBank(table, view, king)
               .follows(set.banks_[view][king], set.planes_[view], set.without_kings_))
        return std::nullopt;
    }
  }
  return set;
}

KingPiece KingPiece::chess768() { return king_buckets(std::array<uint32_t, 64>{}); }

}  // namespace sparsefeed::features
