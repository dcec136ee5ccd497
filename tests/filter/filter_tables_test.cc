#include "filter/filter_tables.h"

#include <gtest/gtest.h>

#include <cmath>

#include "filter/audit.h"
#include "filter/entry_filter.h"
#include "support/errors.h"
#include "support/expressions.h"
#include "support/games.h"

namespace sparsefeed::filter {
namespace {

using chess::Convention;

double probability(Chance chance) { return static_cast<double>(chance) / kCertain; }

TEST(ResultModel, StaysCloseToTheFormulaWithExp) {
  for (const int ply : {0, 31, 100, 240, 500}) {
    const double m = std::min(ply, 240) / 64.0;
    const double a = -3.68389304 * m * m * m + 30.07065921 * m * m - 60.52878723 * m + 149.53378557;
    const double b =
        1.5 * (-2.0181857 * m * m * m + 15.85685038 * m * m - 29.83452023 * m + 47.59078827);
    for (int score = -32768; score < 32768; score += 37) {
      const double x = std::clamp(100.0 * score / 208, -2000.0, 2000.0);
      const double win = 1 / (1 + std::exp((a - x) / b));
      const double loss = 1 / (1 + std::exp((a + x) / b));
      const ResultModel& model = ResultModel::instance();
      ASSERT_NEAR(probability(model.chance_of(1, score, ply)), win, 0.002 * win + 2e-7);
      ASSERT_NEAR(probability(model.chance_of(-1, score, ply)), loss, 0.002 * loss + 2e-7);
      ASSERT_NEAR(probability(model.chance_of(0, score, ply)), 1 - win - loss, 0.001);
    }
  }
}

TEST(ResultModel, GivesTheSameChancesSideBySide) {
  const ResultModel& model = ResultModel::instance();
  SeenEntries<16> seen{};
  for (int ply = 0; ply <= 242; ++ply) {
    seen.plies.fill(ply == 242 ? UINT16_MAX : ply);
    for (int first = -4208; first < 4208; first += 16) {
      for (int i = 0; i < 16; ++i) {
        seen.scores[i] = first + i;
        seen.results[i] = (i + ply) % 3 - 1;
      }
      const auto chances = model.chances_of(seen);
      for (int i = 0; i < 16; ++i)
        ASSERT_EQ(chances[i], model.chance_of(seen.results[i], seen.scores[i], seen.plies[i]));
    }
  }
}

TEST(PlyChances, FollowTheCurveAboveTheHardLimit) {
  const std::vector<Chance> chances =
      ply_chances({.early_fen_skipping = 2, .soft_early_fen_skipping = 20});
  ASSERT_EQ(chances.size(), 20);
  EXPECT_EQ(chances[2], 0);
  EXPECT_NEAR(probability(chances[3]), 0.125, 1e-9);
  EXPECT_NEAR(probability(chances[14]), 0.5, 1e-9);
  EXPECT_NEAR(probability(chances[19]), 0.875, 1e-9);
}

TEST(PlyChances, PointsMayBeUnsortedOrCoincide) {
  const std::vector<Chance> chances = ply_chances(
      {.soft_early_fen_skipping = 8, .ply_curve = {{{18, 0}, {4, -1}, {4, 0.5}, {2, 3}}}});
  EXPECT_EQ(chances[0], kCertain);
  EXPECT_NEAR(probability(chances[6]), 0.75, 1e-9);
}

TEST(PieceCountChances, TheMostOverrepresentedCountKeepsTheConventionsShare) {
  Histogram seen{};
  seen[8] = 1000;
  seen[16] = 1000;
  seen[24] = 1;
  Settings settings = Settings::defaults(Convention::kNnue2026);
  auto chances = piece_count_chances(settings, seen);
  EXPECT_NEAR(probability(chances[8]), 0.025, 1e-9);
  EXPECT_NEAR(probability(chances[16]), 0.025 / 0.4, 1e-9);
  EXPECT_EQ(chances[24], kCertain);
  EXPECT_EQ(chances[20], kCertain) << "never seen";

  settings.pc_y[0] = -1;
  EXPECT_EQ(piece_count_chances(settings, seen)[2], 0) << "a negative target";
  settings.pc_y = {};
  EXPECT_NEAR(probability(piece_count_chances(settings, seen)[16]), 0.025, 1e-9) << "uniform";
  chances = piece_count_chances(Settings::defaults(Convention::kNnue2025), seen);
  EXPECT_NEAR(probability(chances[16]), 0.1 * 2 / 1.75, 1e-9);
}

int bucket_of(int result, int score) {
  const int distance = result == 0 ? std::abs(score) : score * result + ResultModel::kLosingScores;
  return std::clamp(distance >> ResultModel::kBucketBits, 0, 15) + (result == 0 ? 16 : 0);
}

TEST(FilterTables, TheBoundIsNeverBelowTheChance) {
  Random random(3);
  for (int round = 0; round < 50; ++round) {
    Settings settings = Settings::defaults(Convention::kNnue2026);
    settings.wld_filtered = round % 2 == 1;
    settings.random_fen_skipping = static_cast<int>(random.below(uint64_t{1} << round % 31));
    settings.early_fen_skipping = static_cast<int>(random.below(40)) - 1;
    settings.soft_early_fen_skipping = static_cast<int>(random.below(300));
    Histogram seen{};
    for (uint64_t& count : seen) count = random.below(1000);
    const FilterTables tables(settings, seen);
    const FilterTables::Bound& bound = tables.bound();
    for (uint16_t ply = 0; ply < 600; ++ply) {
      for (int pieces = 2; pieces <= 32; ++pieces) {
        const Seen entry{.score = static_cast<int>(random.below(3000)) - 1500,
                         .ply = ply,
                         .result = static_cast<int>(random.below(3)) - 1};
        // Rounded down at each step, as in the lanes.
        const uint64_t by_ply = uint64_t{257} * bound.by_ply[std::min(ply >> bound.ply_shift, 31)];
        const uint64_t by_pieces = uint64_t{257} * bound.by_piece_count[pieces - 1];
        const uint64_t by_score =
            uint64_t{257} * bound.by_score[bucket_of(entry.result, entry.score)];
        const uint64_t product = ((by_ply * by_pieces >> 16) * bound.unit >> 16) * by_score >> 16;
        const uint64_t slack = by_ply == 0 || by_pieces == 0 ? 0 : FilterTables::Bound::kSlack;
        ASSERT_GE((product + slack) << 16, tables.chance_of(entry, pieces));
      }
    }
  }
}

TEST(ResultModel, NoScoreIsLikelierThanItsBucketSays) {
  const ResultModel& model = ResultModel::instance();
  for (const int result : {-1, 0, 1}) {
    for (int ply = 0; ply < 250; ++ply) {
      for (int score = INT16_MIN; score <= INT16_MAX; score += std::abs(score) < 1100 ? 1 : 499)
        ASSERT_LE(model.chance_of(result, score, ply), model.most_in(bucket_of(result, score)));
    }
  }
  EXPECT_LT(model.most_in(bucket_of(1, -300)), kCertain / 10);
  EXPECT_LT(model.most_in(bucket_of(0, 1000)), kCertain / 10);
}

TEST(Draw, NeighbouringOrdinalsAndKeysAreIndependent) {
  constexpr int kDraws = 400'000;
  int alone = 0;
  int with_next_ordinal = 0;
  int with_next_key = 0;
  const auto kept = [](int key, uint32_t ordinal) {
    return draw(make_key(key), ordinal) < kCertain / 10;
  };
  for (uint32_t ordinal = 0; ordinal < kDraws; ++ordinal) {
    if (!kept(0, ordinal)) continue;
    ++alone;
    with_next_ordinal += kept(0, ordinal + 1) ? 1 : 0;
    with_next_key += kept(1, ordinal) ? 1 : 0;
  }
  EXPECT_NEAR(alone, 0.1 * kDraws, 800);
  EXPECT_NEAR(with_next_ordinal, 0.01 * kDraws, 260);
  EXPECT_NEAR(with_next_key, 0.01 * kDraws, 260);
}

TEST(Settings, NonsenseIsRefusedByName) {
  EXPECT_ERROR(Settings{.early_fen_skipping = 1 << 30}.validate(), kInvalidArgument,
               "early_fen_skipping");
  Settings settings;
  settings.ply_curve[2].y = std::nan("");
  EXPECT_ERROR(settings.validate(), kInvalidArgument, "ply_y3 is nan");
}

TEST(FilterTables, AKeepsConditionsOnPlyAndPiecesTightenTheBound) {
  const auto tables_of = [](const char* keep) {
    return FilterTables(Settings().with({parse_keep(keep)}));
  };
  const FilterTables tables =
      tables_of("16 <= ply < 100 and not (in_check or capture) and (0.25 if pieces < 8 else 0.5)");
  EXPECT_EQ(tables.chance_at_most(15, 20), 0);
  EXPECT_EQ(tables.chance_at_most(16, 20), kCertain / 2);
  EXPECT_EQ(tables.chance_at_most(99, 7), kCertain / 4);
  EXPECT_EQ(tables.chance_at_most(5000, 20), 0);
  EXPECT_EQ(tables.bound().by_ply.front(), 0);
  EXPECT_EQ(tables.bound().by_ply.back(), 0);
  EXPECT_TRUE(tables.bound().drops_captures);
  EXPECT_FALSE(tables.bound().drops_placeholders);
  EXPECT_FALSE(tables_of("not capture or see < 0").bound().drops_captures);
  EXPECT_EQ(tables_of("ply > 1000 or pieces == 3").chance_at_most(2000, 9), kCertain);
}

// The Auditor works every entry out, and has no bound.
TEST(EntryFilter, TheBoundOfARandomKeepLosesNoEntry) {
  std::vector<chess::Record> records;
  for (const chess::Entry& entry : test::random_games(4, 8)) records.push_back(pack(entry));
  Random random(5);
  int compared = 0;
  for (int i = 0; i < 150; ++i) {
    const std::string text = test::random_expression(random, 1 + i % 4);
    try {
      const FilterTables tables(Settings{.random_fen_skipping = i % 2}.with({parse_keep(text)}));
      const Census expected = Auditor(tables).audit(records, i).delivered;
      Allowance allowance;
      EntryFilter entry_filter(tables, i, allowance);
      entry_filter.offer(records);
      Census kept;
      kept.add(std::move(entry_filter).finish().records);
      EXPECT_TRUE(kept == expected) << text;
      ++compared;
    } catch (const Error& error) {
      EXPECT_NE(error.kind(), ErrorKind::kInternal) << text;
    }
  }
  EXPECT_GT(compared, 90);
}

TEST(EntryFilter, StopsAtItsAllowance) {
  const FilterTables tables;
  Allowance allowance(100);
  EntryFilter entry_filter(tables, 0, allowance);
  const auto offer_all = [&] {
    for (const chess::Entry& entry : test::random_games(1, 10))
      entry_filter.offer(entry, chess::kPortablePacker);
  };
  EXPECT_ERROR(offer_all(), kLimit, "more than 100 positions");
}

TEST(FilterTables, EachFixedRuleMatchesTheTrainersCountOnRealData) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const test::MemoryFile file(test::read_bytes(*test::reference_data() / "chess/small.binpack"));
  const auto dropped = [&](const Settings& settings) {
    return 434'921 - test::read_all(file, FilterTables(settings)).filtered.records.size();
  };
  EXPECT_EQ(dropped({}), 0);
  EXPECT_EQ(dropped({.skip_no_score = true}), 10'200);
  EXPECT_EQ(dropped({.skip_placeholder_zero = true}), 47'091);
  EXPECT_EQ(dropped({.early_fen_skipping = 16}), 66'425);
  EXPECT_EQ(dropped({.simple_eval_skipping = 950}), 386'115);

  size_t captures = 0;
  size_t checks = 0;
  size_t either = 0;
  for (const chess::Entry& entry : test::unpacked(test::read_all(file).filtered.records)) {
    const bool capture = (entry.position.them() & bit(entry.move.to())) != 0;
    captures += capture ? 1 : 0;
    checks += entry.position.in_check() ? 1 : 0;
    either += capture || entry.position.in_check() ? 1 : 0;
  }
  EXPECT_EQ(captures, 76'706);
  EXPECT_EQ(checks, 28'578);
  EXPECT_EQ(dropped({.filtered = true}), either);
}

}  // namespace
}  // namespace sparsefeed::filter
