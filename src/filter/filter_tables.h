#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "chess/material.h"
#include "chess/record.h"
#include "filter/curves.h"
#include "filter/labels.h"
#include "filter/result_model.h"

namespace sparsefeed::filter {

// A filter's settings turned into tables. Immutable, so thread-safe.
class FilterTables {
 public:
  // An upper bound on an entry's chance that vector lanes can afford:
  // unit * by_ply[min(ply >> ply_shift, 31)] * by_piece_count[pieces - 1].
  struct Bound {
    uint32_t unit = 0;
    int ply_shift = 0;
    std::array<uint8_t, 32> by_ply{};
    std::array<uint8_t, 32> by_piece_count{};
  };

  // Tables that keep nothing, and sum the histogram that balancing needs.
  static FilterTables for_calibration(Settings settings);

  // Tables that keep every entry with its labels unchanged, so that it can be filtered later.
  static FilterTables for_later_filtering();

  explicit FilterTables(const Settings& settings = {}, const Histogram& seen = {});

  const Settings& settings() const { return settings_; }
  const Bound& bound() const { return bound_; }
  bool calibrating() const { return calibrating_; }
  bool filters_later() const { return filters_later_; }
  // All, that is, but for what skip_no_score leaves out.
  bool keeps_all() const { return no_rules_ && !calibrating_; }

  // How many entries it would keep of those that gave `seen`, in units of 2^-31.
  uint64_t expected_yield(const Histogram& seen) const;

  // The product of all the random rules.
  Chance chance_of(const Seen& seen, int pieces) const {
    Chance chance = by_ply(seen.ply);
    if (settings_.wld_filtered && (!seen.filled || settings_.wld_judges_fills)) {
      chance = both(chance, results_->chance_of(seen.result, seen.score, seen.ply));
    }
    return both(chance, by_piece_count_[pieces]);
  }

  // No less than that, and quicker to have.
  Chance chance_at_most(size_t ply, int pieces) const {
    return both(by_ply(ply), by_piece_count_[pieces]);
  }

  // The rules that look at the board.
  bool admits(const chess::Entry& entry) const {
    const chess::Position& position = entry.position;
    if (settings_.filtered) {
      const bool captures = entry.move != chess::Move() && (position.them() & bit(entry.move.to()));
      if (captures || position.in_check()) return false;
    }
    return settings_.simple_eval_skipping <= 0 ||
           std::abs(material_balance(position)) >= settings_.simple_eval_skipping;
  }

  bool admits(const chess::Record& record) const {
    return (!settings_.filtered && settings_.simple_eval_skipping <= 0) || admits(unpack(record));
  }

 private:
  // Without a branch: the last is certain, and stands for every later ply.
  Chance by_ply(size_t ply) const { return by_ply_[std::min(ply, by_ply_.size() - 1)]; }

  Settings settings_;
  std::vector<Chance> by_ply_;
  ByPieceCount<Chance> by_piece_count_;  // random skipping included
  const ResultModel* results_ = &ResultModel::instance();
  Bound bound_;
  bool no_rules_ = !settings_.has_rules();
  bool calibrating_ = false;
  bool filters_later_ = false;
};

}  // namespace sparsefeed::filter
