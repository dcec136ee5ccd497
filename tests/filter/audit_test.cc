#include "filter/audit.h"

#include <gmock/gmock.h>

#include "filter/entry_filter.h"
#include "support/games.h"

namespace sparsefeed::filter {
namespace {

using chess::Record;

const std::vector<Record>& records() {
  static const std::vector<Record> all = [] {
    std::vector<Record> packed;
    for (const chess::Entry& entry : test::random_games(1, 100)) packed.push_back(pack(entry));
    return packed;
  }();
  return all;
}

FilterResult apply(const FilterTables& tables, uint64_t key) {
  Allowance allowance(UINT64_MAX);
  EntryFilter entry_filter(tables, key, allowance);
  for (const Record& record : records()) entry_filter.offer(unpack(record), chess::kPortablePacker);
  return std::move(entry_filter).finish();
}

// Switches the rules on one by one, in the stated order.
TEST(Auditor, EachRuleRemovesWhatSwitchingItOnCostsTheFilter) {
  constexpr uint64_t kKey = 0x123456789abcdef;
  Settings settings;
  std::vector<Audit::Rule> expected;
  uint64_t left = records().size();
  const auto check = [&](std::string_view name, auto& setting, auto value,
                         std::string_view term = {}) {
    setting = value;
    const FilterTables tables(settings,
                              apply(FilterTables::for_calibration(settings), 0).histogram);
    Census kept;
    kept.add(apply(tables, kKey).records);
    EXPECT_LT(kept.entries(), left) << name;
    expected.push_back({name, left - kept.entries(), term});
    left = kept.entries();
    const Audit audit = Auditor(tables).audit(records(), kKey);
    EXPECT_TRUE(audit.rules == expected) << name;
    EXPECT_TRUE(audit.delivered == kept) << name;
    EXPECT_EQ(audit.all.entries(), records().size());
  };
  check("skip_no_score", settings.skip_no_score, true);
  check("skip_placeholder_zero", settings.skip_placeholder_zero, true);
  check("early_fen_skipping", settings.early_fen_skipping, 3);
  check("filtered", settings.filtered, true);
  check("simple_eval_skipping", settings.simple_eval_skipping, 200);
  check("soft_early_fen_skipping", settings.soft_early_fen_skipping, 60);
  check("wld_filtered", settings.wld_filtered, true);
  check("random_fen_skipping", settings.random_fen_skipping, 1);
  check("keep", settings.own.keep, parse_keep("0.5 if see < 0 else 0.9"),
        "0.5 if see < 0 else 0.9");
  check("balance_piece_counts", settings.balance_piece_counts, true);
  EXPECT_GT(left, 0);
}

TEST(Census, EachBinCountsTheValuesBetweenItsEdges) {
  Census census;
  census.add(records());
  for (const Distribution& distribution : census.distributions()) {
    uint64_t total = distribution.missing;
    for (const Distribution::Bin& bin : distribution.bins) {
      total += bin.count;
      EXPECT_EQ(bin.count, std::ranges::count_if(
                               records(),
                               [&](const Record& record) {
                                 const std::string_view name = distribution.name;
                                 if (name == "score" && record.score == chess::Entry::kNoScore)
                                   return false;
                                 const int value = name == "ply"     ? record.ply
                                                   : name == "score" ? record.score
                                                   : name == "result"
                                                       ? record.result
                                                       : chess::count(record.occupied);
                                 return bin.least <= value && value <= bin.most;
                               }))
          << distribution.name << " " << bin.label;
    }
    EXPECT_EQ(total, records().size());
  }
  EXPECT_GT(census.distributions()[2].missing, 0);
}

}  // namespace
}  // namespace sparsefeed::filter
