// Include this as chess/sliced/words.h says, and kernels.h before the region.
#pragma once

#include "formats/binpack/lane_step.h"

namespace sparsefeed::formats::binpack {
namespace {

// Applies the built-in rules exactly, to the entries that have passed the LaneFilter. Only a few of
// a step's entries do, so they are copied side by side until they fill the lanes again.
class LaneJudge {
 public:
  explicit LaneJudge(const filter::FilterTables& tables) : tables_(tables) {}

  // Takes the entry that a step has read. `owner` gets it if it is kept, but only after `add` has
  // filled the lanes, or `finish`.
  void add(const LaneState& now, const LaneState& next, int lane, filter::EntryFilter& owner,
           uint32_t ordinal) {
    positions_.copy_lane(count_, now, lane);
    moves_.set(count_, next.move[lane]);
    scores_.set(count_, next.score[lane]);
    draws_[count_] = filter::draw(owner.key(), ordinal);
    owners_[count_] = &owner;
    if (++count_ == kLanes) finish();
  }

  // Judges those that are waiting.
  [[gnu::noinline, gnu::flatten]] void finish() {
    filter::SeenEntries<kLanes> seen;
    for (int lane = 0; lane < kLanes; ++lane) {
      seen.scores[lane] = static_cast<int16_t>(scores_[lane]);
      seen.plies[lane] = positions_.ply[lane];
      seen.results[lane] = static_cast<int16_t>(positions_.result[lane]);
      seen.pieces[lane] = positions_.our_pieces[lane] + positions_.their_pieces[lane];
    }
    const std::array<filter::Chance, kLanes> chances = tables_.chances_of(seen);
    uint32_t passed = (1U << std::exchange(count_, 0)) - 1;
    if (tables_.settings().filtered) passed &= ~bits_of(positions_.in_check());
    if (!tables_.calibrating()) {
      Words won;
      for (int lane = 0; lane < kLanes; ++lane) won.set(lane, -int{draws_[lane] < chances[lane]});
      passed &= bits_of(won);
    }
    if (tables_.settings().simple_eval_skipping > 0) {
      for_each_lane(passed, [&](int lane) {
        if (!tables_.admits_material(positions_.position(lane))) passed ^= 1U << lane;
      });
    }

    if (!tables_.calibrating())
      return uses_pext_ ? keep<chess::Bmi2Kit>(passed) : keep<chess::PortableKit>(passed);
    for_each_lane(passed,
                  [&](int lane) { owners_[lane]->calibrate(seen.pieces[lane], chances[lane]); });
  }

  bool is_empty() const { return count_ == 0; }

 private:
  static void for_each_lane(uint32_t among, const auto& take) {
    for (; among != 0; among &= among - 1) take(std::countr_zero(among));
  }

  template <class BitKit>
  void keep(uint32_t passed) {
    const sliced::Records records(positions_, moves_, scores_);
    for_each_lane(passed,
                  [&](int lane) { records.write<BitKit>(lane, owners_[lane]->next_record()); });
  }

  // The lanes past `count_` hold zeros or earlier entries.
  sliced::Positions positions_{};
  Words moves_{}, scores_{};
  std::array<filter::Chance, kLanes> draws_{};
  std::array<filter::EntryFilter*, kLanes> owners_{};
  const filter::FilterTables& tables_;
  int count_ = 0;
  bool uses_pext_ = has_fast_pext();
};

}  // namespace
}  // namespace sparsefeed::formats::binpack
