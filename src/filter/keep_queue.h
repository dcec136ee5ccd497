#pragma once

#include <array>
#include <optional>
#include <span>

#include "filter/filter_tables.h"

namespace sparsefeed::filter {

// Entries that the other rules would let through, and that wait until there are enough of them to
// work out `keep` for. Not thread-safe.
class KeepQueue {
 public:
  static constexpr size_t kCapacity = 256;

  // An entry's standing under the other rules.
  struct Odds {
    Chance weight;
    Chance drawn;
    int pieces;
  };

  // It leaves its arrays as they are, which `= default` would clear.
  KeepQueue() {}  // NOLINT(modernize-use-equals-default)

  bool is_full() const { return size_ == kCapacity; }

  // Where the next entry is to be written, before `push`.
  chess::Record& next() { return records_[size_]; }

  // Without a branch on `is_wanted`, which is a matter of chance.
  void push(Odds odds, uint32_t number, bool is_placeholder, std::optional<bool> in_check,
            bool is_wanted) {
    checks_[size_] = in_check.value_or(false) ? 1 : 0;
    knows_checks_ = knows_checks_ && in_check.has_value();
    numbers_[size_] = number;
    odds_[size_] = odds;
    placeholders_[size_] = is_placeholder ? 1 : 0;
    size_ += is_wanted ? 1 : 0;
  }

  struct Kept {
    std::span<const chess::Record> records;
    std::span<const uint32_t> numbers;
  };

  // Empties the queue, and returns the entries that are kept, as they are to be delivered. Tables
  // that calibrate add to `histogram` and keep none. Throws where the expression fails.
  Kept settle(const FilterTables& tables, const Labels& labels, Histogram& histogram);

 private:
  std::array<chess::Record, kCapacity> records_;
  std::array<Odds, kCapacity> odds_;
  std::array<uint32_t, kCapacity> numbers_;
  std::array<uint8_t, kCapacity> placeholders_;
  std::array<uint8_t, kCapacity> checks_;
  bool knows_checks_ = true;  // for all entries
  size_t size_ = 0;
};

}  // namespace sparsefeed::filter
