#include "filter/filter_tables.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/cpu.h"
#include "expression/expression.h"
#include "filter/keep_bound.h"

namespace sparsefeed::filter {
namespace {

// In 255ths of `whole`, rounded up.
uint8_t share_of(Chance part, Chance whole) {
  return part == 0 ? 0 : static_cast<uint8_t>(divide_up(uint64_t{part} * 255, whole));
}

Chance both_rounded_up(Chance a, Chance b) {
  return static_cast<Chance>(divide_up(uint64_t{a} * b, kCertain));
}

FilterTables::Bound bound_of(const std::vector<Chance>& by_ply,
                             const ByPieceCount<Chance>& by_piece_count) {
  FilterTables::Bound bound;
  const Chance largest = std::ranges::max(by_piece_count);
  bound.unit = static_cast<uint16_t>(divide_up(largest, uint64_t{1} << 16));
  for (size_t i = 0; i < bound.by_piece_count.size(); ++i) {
    bound.by_piece_count[i] = share_of(by_piece_count[i + 1], largest);
  }
  const size_t buckets = bound.by_ply.size();
  while (buckets << bound.ply_shift < by_ply.size() - 1) ++bound.ply_shift;
  // The last bucket also stands for every later ply.
  for (size_t ply = 0; ply <= buckets << bound.ply_shift; ++ply) {
    uint8_t& bucket = bound.by_ply[std::min(ply >> bound.ply_shift, buckets - 1)];
    bucket = std::max(bucket, share_of(by_ply[std::min(ply, by_ply.size() - 1)], kCertain));
  }
  return bound;
}

}  // namespace

FilterTables FilterTables::for_calibration(Settings settings) {
  settings.random_fen_skipping = 0;
  settings.balance_piece_counts = false;
  settings.own.balance.reset();
  FilterTables tables(settings);
  tables.calibrating_ = tables.bound_.passes_most = true;
  return tables;
}

FilterTables FilterTables::for_later_filtering() {
  FilterTables tables;
  tables.filters_later_ = true;
  return tables;
}

FilterTables FilterTables::numbering() const {
  FilterTables copy = *this;
  copy.numbers_entries_ = copy.uses_queue_ = true;
  return copy;
}

FilterTables::FilterTables(const Settings& settings, const Histogram& seen)
    : settings_(settings),
      by_ply_(ply_chances(settings)),
      by_piece_count_(piece_count_chances(settings, seen)) {
  const Chance unskipped =
      kCertain / (static_cast<Chance>(std::max(0, settings.random_fen_skipping)) + 1);
  for (Chance& chance : by_piece_count_) chance = both(chance, unskipped);
  by_ply_.push_back(kCertain);

  most_by_ply_ = by_ply_;
  most_by_piece_count_ = by_piece_count_;
  std::optional<KeepBound> keep;
  if (settings.own.keep) {
    keep_names_checks_ = settings.own.keep->names(expression::Variable::kInCheck);
    // The evaluator's vector kernel finds checks as quickly in records.
    notes_checks_ = keep_names_checks_ && (cpu_level() == CpuLevel::kPortable || !has_fast_pext());
    keep.emplace(*settings.own.keep, settings.source);
    most_by_ply_.resize(std::max(by_ply_.size(), keep->by_ply.size()), kCertain);
    for (size_t ply = 0; Chance & most : most_by_ply_)
      most = both_rounded_up(most, at_ply(keep->by_ply, ply++));
    std::ranges::transform(by_piece_count_, keep->by_piece_count, most_by_piece_count_.begin(),
                           both_rounded_up);
  }
  bound_ = bound_of(most_by_ply_, most_by_piece_count_);
  // Every kernel must work out `keep` for the same entries, if it can fail for some.
  const bool by_score = settings.wld_filtered && !(keep && settings.own.keep->can_fail());
  for (int bucket = 0; bucket < ResultModel::kBuckets; ++bucket) {
    bound_.by_score[bucket] = share_of(by_score ? results_->most_in(bucket) : kCertain, kCertain);
  }
  constexpr size_t kUsualPly = 80;
  constexpr int kUsualPieces = 20;
  bound_.passes_most =
      !settings.wld_filtered && chance_at_most(kUsualPly, kUsualPieces) > kCertain / 2;
  bound_.drops_captures = settings.filtered || (keep && keep->drops_captures);
  bound_.drops_placeholders = settings.skip_placeholder_zero || (keep && keep->drops_placeholders);
}

uint64_t FilterTables::expected_yield(const Histogram& seen) const {
  __uint128_t sum = 0;
  for (size_t pieces = 0; pieces < seen.size(); ++pieces) {
    sum += static_cast<__uint128_t>(seen[pieces]) * by_piece_count_[pieces];
  }
  return static_cast<uint64_t>(sum >> 31);
}

}  // namespace sparsefeed::filter
