#include "filter/keep_queue.h"

#include "expression/evaluator.h"

namespace sparsefeed::filter {

KeepQueue::Kept KeepQueue::settle(const FilterTables& tables, const Labels& labels,
                                  Histogram& histogram) {
  const std::span records = std::span(records_).first(std::exchange(size_, 0));
  const auto checks = std::span(checks_).first(std::exchange(knows_checks_, true) ? kCapacity : 0);
  if (labels.changes_records()) {
    for (chess::Record& record : records) labels.deliver(record);
  }
  std::array<expression::Word, kCapacity> chances;
  if (const Keep& keep = tables.settings().own.keep) {
    std::array<uint8_t, kCapacity> sources;
    sources.fill(tables.settings().source);
    expression::Evaluator(*keep).run({records, placeholders_, sources, checks}, chances);
  } else {
    chances.fill(kCertain);
  }
  size_t kept = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    const Chance weight = both(odds_[i].weight, static_cast<Chance>(chances[i]));
    const int pieces = odds_[i].pieces;
    if (tables.calibrating()) {
      histogram[pieces] += weight;
      continue;
    }
    records[kept] = records[i];
    numbers_[kept] = numbers_[i];
    kept += odds_[i].drawn < tables.chance_of(weight, pieces) ? 1 : 0;
  }
  return {records.first(kept), std::span(numbers_).first(kept)};
}

}  // namespace sparsefeed::filter
