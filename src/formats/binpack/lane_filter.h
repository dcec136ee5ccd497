// Include this as chess/sliced/words.h says, and kernels.h before the region.
#pragma once

#include "formats/binpack/lane_step.h"

namespace sparsefeed::formats::binpack {
namespace {

// What the filter knows of the entries before, in every lane.
struct LaneHistory {
  Words last_real_score_large, was_placeholder;  // masks
  Words marks;                                   // for "no score", since the lane was loaded
};

// The part of the filter that lanes can afford: the rules on scores and captures, and each entry's
// draw against an upper bound on its chance.
class LaneFilter {
 public:
  explicit LaneFilter(const filter::FilterTables& tables)
      : skip_no_score_(mask_of(tables.settings().skip_no_score)),
        skip_placeholders_(mask_of(tables.bound().drops_placeholders)),
        skip_captures_(mask_of(tables.bound().drops_captures)),
        draws_(mask_of(!tables.calibrating())),
        unit_(tables.bound().unit),
        ply_shift_(tables.bound().ply_shift),
        by_ply_(tables.bound().by_ply),
        by_piece_count_(tables.bound().by_piece_count),
        by_score_(tables.bound().by_score) {}

  // For the lane's next entry.
  void load(int lane, uint64_t key, uint32_t ordinal) {
    counters_.set(lane, static_cast<uint32_t>(key) + ordinal * filter::kDrawStep);
    upper_keys_.set(lane, static_cast<uint32_t>(key >> 32));
  }

  // What can be done before an entry has been read.
  void begin(const LaneState& now) {
    sliced::DoubleWords bits;
    for (int half = 0; half < 2; ++half) {
      auto x = counters_.halves[half];
      counters_.halves[half] += filter::kDrawStep;
      x = (x ^ x >> 16) * filter::kDrawFirstFactor ^ upper_keys_.halves[half];
      bits.halves[half] = (x ^ x >> 15) * filter::kDrawSecondFactor;
    }
    draw_ = bits.upper_words() >> 1 & draws_;

    const Words by_ply = by_ply_[min(now.ply >> ply_shift_, 31)];
    const Words by_piece_count = by_piece_count_[now.our_pieces + now.their_pieces - 1];
    bound_ = overflow_of(overflow_of(by_ply, by_piece_count), unit_);
    slack_ = min(min(by_ply, by_piece_count), filter::FilterTables::Bound::kSlack);
  }

  // Notes the entry's score, as EntryFilter::offer would, and gives a mask of the lanes that may
  // keep it. Within a chain the ply always grows.
  Words end(const LaneState& now, Words score, Words captures, const LaneHistory& before,
            LaneHistory& after) const {
    using filter::ResultModel;
    const Words is_draw = now.result == 0;
    const Words no_score = score == chess::Entry::kNoScore;
    const Words placeholder = without(before.last_real_score_large & (score == 0), is_draw);
    // Clamped first, for the least score has no opposite.
    const Words clamped = clamp(score, -ResultModel::kBucketedScores, ResultModel::kBucketedScores);
    const Words large = Words(filter::EntryFilter::kLargeScore) < magnitude(clamped);
    after.last_real_score_large =
        select(no_score | placeholder, before.last_real_score_large, large);
    after.was_placeholder = placeholder;
    after.marks = before.marks - no_score;

    const Words distance =
        select(is_draw, magnitude(clamped),
               clamp(clamped * now.result + ResultModel::kLosingScores, 0, INT16_MAX));
    const Words bucket = min(distance >> ResultModel::kBucketBits, 15) | (is_draw & 16);
    const Words unlucky =
        saturated_difference(overflow_of(bound_, by_score_[bucket]) + slack_, draw_) == 0;
    return ~(unlucky | (no_score & skip_no_score_) | (placeholder & skip_placeholders_) |
             (captures & skip_captures_));
  }

 private:
  // 32 shares in 255ths. Doubled, they come out in 65535ths.
  class Shares {
   public:
    explicit Shares(const std::array<uint8_t, 32>& bytes)
        : low_([&](int i) { return bytes[i]; }), high_([&](int i) { return bytes[16 + i]; }) {}

    // The offsets make the other half's indices negative.
    Words operator[](Words i) const {
      const Words both = doubled_low_byte(i);
      return low_[add_bytes(both, doubled(0x70))] | high_[subtract_bytes(both, doubled(16))];
    }

   private:
    Table low_, high_;
  };

  static Words mask_of(bool yes) { return yes ? 0xffff : 0; }

  Words skip_no_score_, skip_placeholders_, skip_captures_;
  Words draws_;  // calibration draws 0
  Words unit_;
  int ply_shift_;
  Shares by_ply_, by_piece_count_, by_score_;
  sliced::DoubleWords counters_{}, upper_keys_{};  // from which filter::draw starts
  Words draw_{}, bound_{}, slack_{};               // in units of 2^-15
};

}  // namespace
}  // namespace sparsefeed::formats::binpack
