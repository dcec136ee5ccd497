#include "stream/batch_planner.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "support/errors.h"

namespace sparsefeed::stream {
namespace {

std::vector<PlannedBatch> plan(const std::vector<uint64_t>& sizes, const Batching& batching,
                               Cursor start = {}) {
  BatchPlanner planner(batching, start, sizes.size());
  std::vector<PlannedBatch> batches;
  for (;;) {
    while (planner.needs_window()) planner.add_window(sizes.at(planner.frontier()));
    const std::optional<PlannedBatch> batch = planner.next();
    if (!batch) return batches;
    batches.push_back(*batch);
  }
}

TEST(BatchPlanner, ABatchRunsAcrossWindowsAndPastEmptyOnes) {
  const auto batches = plan({3, 0, 5, 1}, {.batch_size = 4});
  ASSERT_EQ(batches.size(), 3);
  EXPECT_EQ(batches[0].slices, (std::vector<Slice>{{0, 0, 3}, {2, 0, 1}}));
  EXPECT_EQ(batches[0].next, (Cursor{2, 1}));
  EXPECT_EQ(batches[1].next, (Cursor{3, 0}));
  EXPECT_EQ(batches[2].items(), 1);
  EXPECT_EQ(plan({3, 0, 5, 1}, {.batch_size = 4, .drop_last = true}).size(), 2);
}

TEST(BatchPlanner, TheRanksTogetherGetEveryItemOnceAndInOrder) {
  Random random(1);
  for (int round = 0; round < 600; ++round) {
    std::vector<uint64_t> sizes(random.below(8));
    std::vector<Cursor> expected;
    for (uint64_t window = 0; window < sizes.size(); ++window) {
      sizes[window] = random.below(12);
      for (uint64_t offset = 0; offset < sizes[window]; ++offset)
        expected.push_back({window, offset});
    }
    Batching batching{.batch_size = static_cast<uint32_t>(1 + random.below(5)),
                      .world_size = static_cast<uint32_t>(1 + random.below(4)),
                      .even = static_cast<Even>(round % 3)};
    const uint64_t odd = expected.size() % batching.world_size;
    const bool cannot_spread = batching.even == Even::kSpread && odd != 0 &&
                               (batching.batch_size == 1 || odd == expected.size());
    if (expected.empty() || cannot_spread) {
      for (; batching.rank < batching.world_size; ++batching.rank)
        EXPECT_ERROR(plan(sizes, batching), kMismatch, "this finite stream");
      continue;
    }
    std::vector<Cursor> delivered;
    for (const PlannedBatch& step : plan(sizes, batching)) {
      for (Batching rank = batching; rank.rank < rank.world_size; ++rank.rank) {
        PlannedBatch resumed = plan(sizes, rank, step.start).at(0);
        ASSERT_EQ(resumed.next, step.next);
        ASSERT_LE(resumed.items(), rank.batch_size);
        ASSERT_TRUE(rank.even == Even::kNo || resumed.items() > 0);
        ASSERT_TRUE(rank.even != Even::kPad || resumed.items() == step.items());
        if (resumed.ends_with_repeat) {
          ASSERT_LT(resumed.slices.back().begin, sizes.at(resumed.slices.back().window));
          resumed.slices.pop_back();
        }
        for (const Slice& slice : resumed.slices) {
          for (uint64_t i = 0; i < slice.count; ++i)
            delivered.push_back({slice.window, slice.begin + i});
        }
      }
    }
    ASSERT_EQ(delivered, expected);
  }
}

TEST(BatchPlanner, RepeatsGoRoundFromTheStartOfTheLastBatchsFirstWindow) {
  std::vector<Slice> last;
  for (uint32_t rank = 0; rank < 7; ++rank) {
    const Batching batching{.batch_size = 1, .rank = rank, .world_size = 7, .even = Even::kPad};
    last.push_back(plan({6, 2, 0, 1}, batching).back().slices.at(0));
  }
  EXPECT_EQ(last,
            (std::vector<Slice>{
                {1, 1, 1}, {3, 0, 1}, {1, 0, 1}, {1, 1, 1}, {3, 0, 1}, {1, 0, 1}, {1, 1, 1}}));
}

TEST(BatchPlanner, OnlyAPassThatRelease1BeganMayHaveNoBatch) {
  EXPECT_ERROR(plan({1}, {.batch_size = 2, .drop_last = true}), kMismatch, "turn drop_last off");
  EXPECT_TRUE(plan({1}, {.batch_size = 2, .drop_last = true, .may_starve = true}).empty());
}

TEST(BatchPlanner, ACursorPastTheDataIsRefused) {
  EXPECT_TRUE(plan({3}, {.batch_size = 1}, {1, 0}).empty());
  EXPECT_ERROR(plan({3}, {.batch_size = 1}, {0, 4}), kMismatch, "no item 4 in window 0");
  EXPECT_ERROR(plan({3}, {.batch_size = 1}, {2, 0}), kMismatch, "no item 0 in window 2");
}

}  // namespace
}  // namespace sparsefeed::stream
