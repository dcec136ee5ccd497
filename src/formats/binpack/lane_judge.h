// Include this as chess/sliced/words.h says, and kernels.h before the region.
#pragma once

#include "formats/binpack/lane_filter.h"

namespace sparsefeed::formats::binpack {
namespace {

// Whose entries the lanes hold.
struct LaneOwners {
  void set(int lane, filter::EntryFilter& owner, uint32_t first_ordinal) {
    filters[lane] = &owner;
    keys[lane] = owner.key();
    first_ordinals[lane] = first_ordinal;
  }

  std::array<filter::EntryFilter*, kLanes> filters{};
  std::array<uint64_t, kLanes> keys{};
  std::array<uint32_t, kLanes> first_ordinals{};
};

// What a step has read.
struct ReadEntries {
  const sliced::Positions& positions;
  const Words& moves;
  const Words& scores;
  const Words& placeholders;  // a mask
  const Words& steps;         // from the owner's first ordinal
  const LaneOwners& owners;
};

// Applies the built-in rules exactly to the entries that have passed the LaneFilter, and hands each
// survivor to its EntryFilter: as a record, to its queue, or to its histogram.
class LaneJudge {
 public:
  LaneJudge(const filter::FilterTables& tables, bool uses_pext)
      : tables_(tables), uses_pext_(uses_pext) {}

  // Judges the lanes whose bits are set. Entries from `add` must be finished first, to keep the
  // order.
  [[gnu::noinline, gnu::flatten]] void judge(const ReadEntries& read, uint32_t passed) const {
    if (tables_.keeps_all()) return keep(read, passed);
    const sliced::Positions& positions = read.positions;
    filter::SeenEntries<kLanes> seen;
    for (int lane = 0; lane < kLanes; ++lane) {
      seen.scores[lane] = static_cast<int16_t>(read.scores[lane]);
      seen.plies[lane] = positions.ply[lane];
      seen.results[lane] = static_cast<int16_t>(positions.result[lane]);
    }
    // An idle lane may hold anything.
    const Words piece_counts = min(positions.our_pieces + positions.their_pieces, 32);
    const Chances weights = tables_.weights_of(seen);
    Chances chances, draws{};
    std::array<uint32_t, kLanes> ordinals;
    for (int lane = 0; lane < kLanes; ++lane) {
      chances[lane] = tables_.chance_of(weights[lane], piece_counts[lane]);
      ordinals[lane] = read.owners.first_ordinals[lane] + read.steps[lane];
    }
    if (!tables_.calibrating()) {
      for (int lane = 0; lane < kLanes; ++lane)
        draws[lane] = filter::draw(read.owners.keys[lane], ordinals[lane]);
    }
    Words won;
    for (int lane = 0; lane < kLanes; ++lane) won.set(lane, -int{draws[lane] < chances[lane]});
    passed &= bits_of(won);

    const bool drops_checks = tables_.settings().filtered;
    const uint32_t checks =
        drops_checks || tables_.keep_names_checks() ? bits_of(positions.in_check()) : 0;
    if (drops_checks) passed &= ~checks;
    if (tables_.settings().simple_eval_skipping > 0) {
      for_each_lane(passed, [&](int lane) {
        if (!tables_.admits_material(positions.position(lane))) passed ^= 1U << lane;
      });
    }

    if (tables_.uses_queue()) {
      for_each_record(read, passed, [&](int lane, const auto& write) {
        const int pieces = piece_counts[lane];
        read.owners.filters[lane]->enqueue(
            write, {weights[lane], draws[lane], pieces}, ordinals[lane],
            read.placeholders[lane] != 0, (checks >> lane & 1) != 0,
            draws[lane] < tables_.chance_at_most(positions.ply[lane], pieces));
      });
    } else if (tables_.calibrating()) {
      for_each_lane(passed, [&](int lane) {
        read.owners.filters[lane]->calibrate(piece_counts[lane], chances[lane]);
      });
    } else {
      keep(read, passed);
    }
  }

  // Where only a few of a step's entries pass, they wait side by side until they fill the lanes
  // again, or until `finish`.
  void add(const ReadEntries& read, int lane) {
    const int place = waiting_;
    positions_.copy_lane(place, read.positions, lane);
    moves_.set(place, read.moves[lane]);
    scores_.set(place, read.scores[lane]);
    placeholders_.set(place, read.placeholders[lane]);
    owners_.set(place, *read.owners.filters[lane],
                read.owners.first_ordinals[lane] + read.steps[lane]);
    if (++waiting_ == kLanes) finish();
  }

  void finish() {
    if (waiting_ == 0) return;
    judge({positions_, moves_, scores_, placeholders_, Words(0), owners_},
          (1U << std::exchange(waiting_, 0)) - 1);
  }

  bool is_empty() const { return waiting_ == 0; }

 private:
  using Chances = std::array<filter::Chance, kLanes>;

  static void for_each_lane(uint32_t among, const auto& take) {
    for (; among != 0; among &= among - 1) take(std::countr_zero(among));
  }

  // Calls `take` with each lane, and a function that writes that lane's Record.
  void for_each_record(const ReadEntries& read, uint32_t among, const auto& take) const {
    const sliced::RecordWriter records(read.positions, read.moves, read.scores);
    const auto with = [&]<class BitKit>(BitKit) {
      for_each_lane(among, [&](int lane) {
        take(lane, [&](chess::Record& record) { records.write<BitKit>(lane, record); });
      });
    };
    uses_pext_ ? with(chess::Bmi2Kit()) : with(chess::PortableKit());
  }

  void keep(const ReadEntries& read, uint32_t among) const {
    for_each_record(read, among, [&](int lane, const auto& write) {
      write(read.owners.filters[lane]->next_record());
    });
  }

  // The lanes past `waiting_` hold zeros or earlier entries.
  sliced::Positions positions_{};
  Words moves_{}, scores_{}, placeholders_{};
  LaneOwners owners_;
  int waiting_ = 0;

  const filter::FilterTables& tables_;
  bool uses_pext_;
};

}  // namespace
}  // namespace sparsefeed::formats::binpack
