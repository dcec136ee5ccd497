// What some positions look like, and what a filter does to them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "chess/record.h"
#include "filter/entry_filter.h"

namespace sparsefeed::filter {

// One histogram, ready to be shown.
struct Distribution {
  struct Bin {
    std::string label;
    int least = 0;
    int most = 0;  // inclusive
    uint64_t count = 0;
  };

  std::string_view name;  // "piece_count", "ply", "score" or "result"
  std::vector<Bin> bins;  // rising, and the same for any data
  uint64_t missing = 0;   // entries without the field, or with the mark for "no score"
};

// Counts records by piece count, ply, score and result. Not thread-safe.
class Census {
 public:
  void add(const chess::Record& record);
  void add(std::span<const chess::Record> records);
  void add(const Census& other);

  uint64_t entries() const { return entries_; }
  std::array<Distribution, 4> distributions() const;

  // The losses, draws and wins in that bin of the distribution of scores.
  std::span<const uint64_t, 3> results_with(size_t score_bin) const {
    return std::span(results_by_score_).subspan(3 * score_bin).first<3>();
  }

  bool operator==(const Census&) const = default;

 private:
  uint64_t entries_ = 0;
  std::array<uint64_t, 33> piece_counts_{};
  std::array<uint64_t, 23> plies_{};
  std::array<uint64_t, 23> scores_{};
  std::array<uint64_t, 3> results_{};
  std::array<uint64_t, 69> results_by_score_{};
};

// The entries that each rule removes, and those that are left, add up to `all.entries()`.
struct Audit {
  struct Rule {
    std::string_view name;  // of its setting
    uint64_t removed = 0;
    std::string_view term;  // of `keep`, which has a rule for each; it lives as long as that does

    // For people: its name, or "keep: " and the beginning of its term.
    std::string label() const;

    bool operator==(const Rule&) const = default;
  };

  void add(const Audit& other);  // from the same Auditor

  std::vector<Rule> rules;  // those that are on
  Census all;
  Census delivered;
};

// Charges each entry that the filter drops to the first rule that drops it, in this order:
// skip_no_score, skip_placeholder_zero, early_fen_skipping, filtered, simple_eval_skipping,
// soft_early_fen_skipping, wld_filtered, random_fen_skipping, the terms of keep, and balancing.
// Immutable, so thread-safe.
class Auditor {
 public:
  explicit Auditor(const FilterTables& tables);

  // `records` is one unfiltered run in file order. Just those are delivered that an EntryFilter
  // with this key keeps.
  Audit audit(std::span<const chess::Record> records, uint64_t key = 0,
              const Labels& labels = {}) const;

  // Of what was read with FilterTables::for_later_filtering, each run under its own key.
  Audit audit_runs(const FilterResult& unfiltered) const;

 private:
  enum class Test : uint8_t { kNoScore, kPlaceholder, kBoard, kChance };

  // The random rules share one draw, so a stage's tables have those before it too.
  struct Stage {
    std::string_view name;
    Test test;
    FilterTables tables;
  };

  // Entries that have passed the stages.
  struct Survivors;

  void apply_last_rules(Survivors& survivors, Audit& audit) const;

  FilterTables tables_;
  FilterTables unbalanced_;  // the stages' random rules together
  std::vector<Stage> stages_;
  std::vector<Audit::Rule> rules_;
};

}  // namespace sparsefeed::filter
