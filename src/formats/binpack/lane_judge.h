// Include this inside a target region, and kernels.h before the region.
#pragma once

#include "formats/binpack/lane_entries.h"

namespace sparsefeed::formats::binpack {

// Applies the built-in rules exactly, to the entries that have passed the LaneFilter. Only a few of
// a step's entries do, so they are copied side by side until they fill the lanes again.
template <class V>
class LaneJudge {
 public:
  explicit LaneJudge(const filter::FilterTables& tables) : tables_(tables) {}

  // `owner` gets the entry if it is kept, but only after `add` has filled the lanes, or `finish`.
  void add(const ReadEntry<V>& read, filter::EntryFilter& owner) {
    const auto& [now, next, chain, lane] = read;
    Waiting& to = waiting_[kVectors == 1 ? 0 : count_ / V::kWidth];
    const int place = static_cast<int>(count_ % V::kWidth);
    for (const auto board :
         {&State::us, &State::them, &State::pawns, &State::diagonal, &State::straight,
          &State::kings, &State::castling_rooks, &State::ahead})
      lanes::set<uint64_t>(to.now.*board, place, wide(now.*board, lane));
    for (const auto counter : {&State::pieces, &State::rule50, &State::ordinal})
      lanes::set<uint32_t>(to.now.*counter, place, number(now.*counter, lane));
    for (const auto constant :
         {&Chain::ply_less_ordinal, &Chain::whites_result, &Chain::key_low, &Chain::key_high})
      lanes::set<uint32_t>(to.chain.*constant, place, number(chain.*constant, lane));
    lanes::set<uint64_t>(to.next.them, place, wide(next.them, lane));
    lanes::set<uint32_t>(to.next.score, place, number(next.score, lane));
    owners_[count_] = &owner;
    if (++count_ == kLanes) finish();
  }

  // Judges those that are waiting.
  [[gnu::noinline, gnu::flatten]] void finish() {
    const std::array<filter::Chance, kLanes> chances = exact_chances();
    uint32_t passed = (1U << std::exchange(count_, 0)) - 1;
    for (int v = 0; v < kVectors; ++v) {
      const auto& [now, next, chain] = waiting_[v];
      uint32_t lost = tables_.settings().filtered ? narrow(in_check(now)).bits() : 0;
      if (!tables_.calibrating()) {
        // A chance may be 2^31, which `<` does not take. Its difference from a draw has a sign.
        N chance;
        std::memcpy(&chance, &chances[v * V::kWidth], sizeof(chance));
        const N draw = random_bits(chain.key_low, chain.key_high, now.ordinal) >> 1;
        lost |= ((draw - chance) >> 31 == N(0)).bits();
      }
      passed &= ~(lost << v * V::kWidth);
    }
    if (tables_.settings().simple_eval_skipping > 0) passed &= with_enough_material(passed);

    for (; passed != 0; passed &= passed - 1) {
      const int lane = std::countr_zero(passed);
      const auto& [now, next, chain] = waiting_[kVectors == 1 ? 0 : lane / V::kWidth];
      if (tables_.calibrating()) {
        owners_[lane]->calibrate(static_cast<int>(number(now.pieces, lane)), chances[lane]);
      } else {
        owners_[lane]->keep(ReadEntry<V>{now, next, chain, lane}.entry(), packer_);
      }
    }
  }

  bool is_empty() const { return count_ == 0; }

 private:
  using N = typename V::Numbers;
  using State = LaneState<V>;
  using Chain = LaneChain<V>;

  static constexpr int kLanes = 16;
  static constexpr int kVectors = kLanes / V::kWidth;

  // Only what `add` copies is used. The lanes past `count_` hold zeros or earlier entries.
  struct Waiting {
    State now, next;
    Chain chain;
  };

  std::array<filter::Chance, kLanes> exact_chances() const {
    filter::SeenEntries<kLanes> seen;
    for (int v = 0; v < kVectors; ++v) {
      const auto& [now, next, chain] = waiting_[v];
      const auto store = [&](std::array<int, kLanes>& all, N numbers) {
        std::memcpy(&all[v * V::kWidth], &numbers, sizeof(numbers));
      };
      store(seen.scores, (next.score ^ N(0x8000)) - N(0x8000));
      store(seen.plies, min(now.ordinal + chain.ply_less_ordinal, N(UINT16_MAX)));
      store(seen.results, select(narrow(now.ahead == V(State::kBlack)), N(0) - chain.whites_result,
                                 chain.whites_result));
      store(seen.pieces, now.pieces);
    }
    return tables_.chances_of(seen);
  }

  static typename V::Mask in_check(const State& state) {
    using lanes::kStepOrigin;
    const lanes::Piece<V> king(count((state.kings & state.us) - V(1)));
    const V occupied = state.us | state.them;
    const V knights = ~(state.pawns | state.diagonal | state.straight | state.kings);
    const V checkers =
        (king.diagonal_attacks(occupied) & state.diagonal) |
        (king.straight_attacks(occupied) & state.straight) |
        (king.step_attacks(V(knight_attacks(kStepOrigin))) & knights) |
        (king.step_attacks(V(king_attacks(kStepOrigin))) & state.kings) |
        (king.step_attacks(rotate(V(chess::beside(bit(kStepOrigin))), state.ahead)) & state.pawns);
    return ~disjoint(checkers, state.them);
  }

  uint32_t with_enough_material(uint32_t among) const {
    uint32_t found = 0;
    for (; among != 0; among &= among - 1) {
      const int lane = std::countr_zero(among);
      found |= uint32_t{tables_.admits_material(position_in(waiting_[lane / V::kWidth].now, lane))}
               << lane;
    }
    return found;
  }

  std::array<Waiting, kVectors> waiting_{};
  std::array<filter::EntryFilter*, kLanes> owners_{};
  const filter::FilterTables& tables_;
  unsigned count_ = 0;
  InlinePacker packer_;
};

}  // namespace sparsefeed::formats::binpack
