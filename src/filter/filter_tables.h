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
  // An upper bound on an entry's chance that vector lanes can afford: `unit` times the shares
  // by_ply[min(ply >> ply_shift, 31)], by_piece_count[pieces - 1] and by_score[its bucket in the
  // ResultModel], which are in 255ths.
  struct Bound {
    // In 16-bit words each factor and each product is rounded down. That loses under four units of
    // 2^-15 in all, so lanes add this many.
    static constexpr int kSlack = 5;

    uint16_t unit = 0;  // in units of 2^-15
    int ply_shift = 0;
    std::array<uint8_t, 32> by_ply{};
    std::array<uint8_t, 32> by_piece_count{};
    std::array<uint8_t, 32> by_score{};
    bool drops_captures = false;  // en passant aside
    bool drops_placeholders = false;
    bool passes_most = false;  // a rough guess that most entries pass it
  };

  // Tables that keep nothing, and sum the histogram that balancing needs.
  static FilterTables for_calibration(Settings settings);

  // Tables that keep every entry with its labels unchanged, so that it can be filtered later.
  static FilterTables for_later_filtering();

  explicit FilterTables(const Settings& settings = {}, const Histogram& seen = {});

  // A copy that also gives the number of each entry that it keeps.
  FilterTables numbering() const;

  const Settings& settings() const { return settings_; }
  const Bound& bound() const { return bound_; }
  bool calibrating() const { return calibrating_; }
  bool filters_later() const { return filters_later_; }
  // All, that is, but for what skip_no_score leaves out.
  bool keeps_all() const { return no_rules_ && !calibrating_ && !uses_queue_; }

  bool numbers_entries() const { return numbers_entries_; }
  // All that is beyond a convention's rules goes through a KeepQueue, and costs the others nothing.
  bool uses_queue() const { return uses_queue_; }
  bool has_built_in_rules() const { return has_built_in_rules_; }
  bool keep_names_checks() const { return keep_names_checks_; }
  // Whether `keep` is to be told of checks, which are far quicker to see before an entry is packed.
  bool notes_checks() const { return notes_checks_; }
  // Without a convention's rules, a mark for "no score" is counted like any other missing score.
  bool counts_marks() const {
    return settings_.skip_no_score && !has_built_in_rules_ && !calibrating_;
  }

  // How many entries it would keep of those that gave `seen`, in units of 2^-31.
  uint64_t expected_yield(const Histogram& seen) const;

  // The product of the random rules that calibration measures, but for `keep`.
  Chance weight_of(const Seen& seen) const {
    const Chance chance = at_ply(by_ply_, seen.ply);
    if (!settings_.wld_filtered || (seen.filled && !settings_.wld_judges_fills)) return chance;
    return both(chance, results_->chance_of(seen.result, seen.score, seen.ply));
  }

  // The same for several entries, in loops that compilers vectorize.
  template <size_t kCount>
  std::array<Chance, kCount> weights_of(const SeenEntries<kCount>& seen) const {
    std::array<Chance, kCount> weights, by_ply;
    weights.fill(kCertain);
    if (settings_.wld_filtered) weights = results_->chances_of(seen);
    if (by_ply_.size() == 1) return weights;
    for (size_t i = 0; i < kCount; ++i) by_ply[i] = at_ply(by_ply_, seen.plies[i]);
    for (size_t i = 0; i < kCount; ++i) weights[i] = both(by_ply[i], weights[i]);
    return weights;
  }

  // That times the other random rules.
  Chance chance_of(Chance weight, int pieces) const {
    return both(weight, by_piece_count_[pieces]);
  }
  Chance chance_of(const Seen& seen, int pieces) const {
    return chance_of(weight_of(seen), pieces);
  }

  // No less than an entry's chance, and quicker to have.
  Chance chance_at_most(size_t ply, int pieces) const {
    return both(at_ply(most_by_ply_, ply), most_by_piece_count_[pieces]);
  }

  // The rules that look at the board.
  bool admits(const chess::Entry& entry) const {
    const chess::Position& position = entry.position;
    if (settings_.filtered) {
      const bool captures = entry.move != chess::Move() && (position.them() & bit(entry.move.to()));
      if (captures || position.in_check()) return false;
    }
    return admits_material(position);
  }

  bool admits_material(const chess::Position& position) const {
    return settings_.simple_eval_skipping <= 0 ||
           std::abs(material_balance(position)) >= settings_.simple_eval_skipping;
  }

  bool admits(const chess::Record& record) const {
    return (!settings_.filtered && settings_.simple_eval_skipping <= 0) || admits(unpack(record));
  }

 private:
  // Without a branch: the last stands for every later ply.
  static Chance at_ply(const std::vector<Chance>& chances, size_t ply) {
    return chances[std::min(ply, chances.size() - 1)];
  }

  Settings settings_;
  std::vector<Chance> by_ply_;
  ByPieceCount<Chance> by_piece_count_;  // random skipping included
  // Those two times the most that `keep` can give.
  std::vector<Chance> most_by_ply_;
  ByPieceCount<Chance> most_by_piece_count_;
  const ResultModel* results_ = &ResultModel::instance();
  Bound bound_;
  bool no_rules_ = !settings_.has_rules();
  bool has_built_in_rules_ = settings_.has_built_in_rules();
  bool uses_queue_ = settings_.own.keep || settings_.games;
  bool keep_names_checks_ = false;
  bool notes_checks_ = false;
  bool numbers_entries_ = false;
  bool calibrating_ = false;
  bool filters_later_ = false;
};

}  // namespace sparsefeed::filter
