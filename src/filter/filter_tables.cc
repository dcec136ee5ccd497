#include "filter/filter_tables.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace sparsefeed::filter {
namespace {

// In 255ths of `whole`, rounded up.
uint8_t share_of(Chance part, Chance whole) {
  return part == 0 ? 0 : static_cast<uint8_t>(divide_up(uint64_t{part} * 255, whole));
}

FilterTables::Bound bound_of(const std::vector<Chance>& by_ply,
                             const ByPieceCount<Chance>& by_piece_count) {
  FilterTables::Bound bound;
  const Chance largest = std::ranges::max(by_piece_count);
  bound.unit = static_cast<uint32_t>(divide_up(largest, uint64_t{255} * 255));
  for (size_t i = 0; i < bound.by_piece_count.size(); ++i) {
    bound.by_piece_count[i] = share_of(by_piece_count[i + 1], largest);
  }
  const size_t buckets = bound.by_ply.size();
  while (buckets << bound.ply_shift < by_ply.size()) ++bound.ply_shift;
  for (size_t ply = 0; ply < buckets << bound.ply_shift; ++ply) {
    uint8_t& bucket = bound.by_ply[ply >> bound.ply_shift];
    bucket = std::max(bucket, share_of(ply < by_ply.size() ? by_ply[ply] : kCertain, kCertain));
  }
  bound.by_ply.back() = 255;  // it also stands for every later ply
  return bound;
}

}  // namespace

FilterTables FilterTables::for_calibration(Settings settings) {
  settings.random_fen_skipping = 0;
  settings.balance_piece_counts = false;
  FilterTables tables(settings);
  tables.calibrating_ = true;
  return tables;
}

FilterTables FilterTables::for_later_filtering() {
  FilterTables tables;
  tables.filters_later_ = true;
  return tables;
}

FilterTables::FilterTables(const Settings& settings, const Histogram& seen)
    : settings_(settings),
      by_ply_(ply_chances(settings)),
      by_piece_count_(piece_count_chances(settings, seen)) {
  const Chance unskipped =
      kCertain / (static_cast<Chance>(std::max(0, settings.random_fen_skipping)) + 1);
  for (Chance& chance : by_piece_count_) chance = both(chance, unskipped);
  bound_ = bound_of(by_ply_, by_piece_count_);
  by_ply_.push_back(kCertain);
}

uint64_t FilterTables::expected_yield(const Histogram& seen) const {
  __uint128_t sum = 0;
  for (size_t pieces = 0; pieces < seen.size(); ++pieces) {
    sum += static_cast<__uint128_t>(seen[pieces]) * by_piece_count_[pieces];
  }
  return static_cast<uint64_t>(sum >> 31);
}

}  // namespace sparsefeed::filter
