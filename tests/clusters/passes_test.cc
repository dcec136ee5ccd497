// The passes over node numbers, in each of their builds, against the obvious loops.

#include <algorithm>
#include <set>

#include "base/random.h"
#include "clusters/arrays/loop_kernels.h"
#include "clusters/arrays/nodes.h"
#include "clusters/arrays/numbers.h"
#include "clusters/fixtures.h"
#include "clusters/operations/batch.h"
#include "clusters/operations/synthetic.h"

namespace sparsefeed::clusters {
namespace {

class Passes : public ::testing::TestWithParam<CpuLevel> {
 protected:
  void SetUp() override {
    if (GetParam() > cpu_level()) GTEST_SKIP() << "the CPU lacks this level";
    allow_avx2(GetParam() == CpuLevel::kAvx2);
    ASSERT_EQ(loop_kernels()(cpu_level()), GetParam());
  }
  void TearDown() override { allow_avx2(true); }

  static void allow_avx2(bool allowed) {
    if (cpu_level() >= CpuLevel::kAvx2) loop_kernels().set_enabled("avx2", allowed);
  }

  Ints draw(size_t count, uint64_t bound) {
    Ints values(count);
    for (int64_t& value : values) value = static_cast<int64_t>(random.below(bound));
    return values;
  }

  Random random{1};
};

TEST_P(Passes, RenumberAtAnyDensity) {
  for (const uint64_t bound : {1, 63, 64, 65, 700, 20'000, 1'000'000, 1 << 30}) {
    const Ints values = draw(3'001, bound);
    const std::set<int64_t> distinct(values.begin(), values.end());
    const Renumbering result = renumber(Nodes(ints(values)));
    EXPECT_EQ(values_of(result.distinct.array()), Ints(distinct.begin(), distinct.end())) << bound;
    EXPECT_EQ(values_of(gather(result.distinct, result.positions).array()), values) << bound;
  }
}

TEST_P(Passes, SeeOneValueOutOfLineWhereverItIs) {
  for (const size_t place : {1, 7, 8, 511, 992, 1'002}) {
    const Nodes nodes = Nodes::iota(1'003);
    EXPECT_TRUE(is_strictly_ascending(nodes));
    --nodes[place];
    EXPECT_TRUE(is_ascending(nodes) && !is_strictly_ascending(nodes)) << place;
    nodes[place] = nodes[place - 1]++;
    EXPECT_FALSE(is_ascending(nodes)) << place;
    for (const DType dtype : {DType::kInt16, DType::kInt32, DType::kInt64}) {
      nodes[place] = -5;
      EXPECT_EQ(extremes_of(convert(nodes.array(), dtype)).min, -5) << place;
      nodes[place] = 5'000;
      EXPECT_EQ(extremes_of(convert(nodes.array(), dtype)).max, 5'000) << place;
    }
  }
}

TEST_P(Passes, MeasureAndListRunsThatAreMostlyOneLong) {
  for (const auto& [rarity, longest] :
       {std::pair{1, 2}, {1, 40}, {3, 2}, {50, 2}, {50, 40}, {1'000'000, 2}}) {
    Ints bounds;
    Ints rows;
    Ints owners;
    Ints pointers = {0};
    for (const int64_t first : draw(2'001, 100'000)) {
      const auto length =
          static_cast<int64_t>(random.below(rarity) == 0 ? random.below(longest + 1) : 1);
      bounds.insert(bounds.end(), {first, first + length});
      for (int64_t i = 0; i < length; ++i) rows.push_back(first + i);
      owners.resize(rows.size(), std::ssize(pointers) - 1);
      pointers.push_back(std::ssize(rows));
    }
    const Nodes pairs(ints(bounds));
    EXPECT_EQ(values_of(rows_of_runs(pairs, rows.size()).array()), rows) << rarity;
    const Runs runs = measure_runs(pairs, std::ranges::max(bounds)).value_or(Runs());
    ASSERT_EQ(runs.total, rows.size()) << rarity;
    EXPECT_EQ(values_of(runs.pointers.array()), pointers) << rarity;
    EXPECT_EQ(values_of(owners_of(runs.pointers).array()), owners) << rarity;
  }
}

TEST_P(Passes, RefuseOneBadRunWhereverItIs) {
  constexpr Node kLimit = 2'006;
  for (const size_t place : {0, 14, 64, 1'984, 2'004}) {
    for (const auto& [start, stop] :
         {std::pair{5, 4}, {-1, 0}, {-3, -2}, {kLimit, kLimit + 1}, {INT32_MAX, INT32_MIN}}) {
      const Nodes bounds = Nodes::iota(kLimit);
      ASSERT_TRUE(measure_runs(bounds, kLimit));
      bounds[place] = start;
      bounds[place + 1] = stop;
      EXPECT_FALSE(measure_runs(bounds, kLimit)) << place << ": " << start;
    }
  }
}

TEST_P(Passes, CountRunsPastWhatAPointerHolds) {
  const Nodes bounds = Nodes::filled(2'000, 0);
  for (size_t i = 1; i < bounds.size(); i += 2) bounds[i] = 1 << 30;
  EXPECT_EQ(measure_runs(bounds, 1 << 30).value_or(Runs()).total, uint64_t{1'000} << 30);
}

TEST_P(Passes, KeepTheEdgesBetweenChosenNodesInAnyOrderOfEdges) {
  constexpr size_t kNodes = 5'000;
  for (const size_t edges : {700, 40'003}) {
    // Listed by source within stretches of this length. The middle one is a block of the reader's.
    for (const size_t stretch : {1, 16'384, 50'000}) {
      Ints ends = draw(2 * edges, kNodes);
      for (size_t first = 0; first < edges; first += stretch)
        std::ranges::sort(std::span(ends).subspan(first, std::min(stretch, edges - first)));
      const Level level{.node_count = kNodes, .tensors = {{"edge_index", ints(ends, {2, edges})}}};

      const Permutation order(kNodes, edges);
      IndexList chosen(kNodes / 8);
      Ints numbers(kNodes, -1);
      for (size_t i = 0; i < chosen.size(); ++i) {
        chosen[i] = static_cast<int64_t>(order[i]);
        numbers[order[i]] = static_cast<int64_t>(i);
      }
      Ints expected;
      for (const size_t row : {size_t{0}, edges}) {
        for (size_t i = 0; i < edges; ++i) {
          if (std::min(numbers[ends[i]], numbers[ends[edges + i]]) >= 0)
            expected.push_back(numbers[ends[row + i]]);
        }
      }
      ASSERT_FALSE(expected.empty());
      const Tile tile(Nag{.levels = {level}});
      for (const char* use : {"first", "later"})
        EXPECT_EQ(values_of(select(tile, 0, chosen), "0/edge_index"), expected) << use;
    }
  }
}

TEST_P(Passes, GiveTheBatchThatThePortableOnesGive) {
  const Tile tile(synthetic_tile({.node_counts = {60'000, 3'000, 600}, .instances = true}));
  const auto make = [&] {
    return batch(
        std::vector{select(tile, 1, Slice{.step = -3}), select(tile, 0, Slice{.step = 7})});
  };
  const Nag result = make();
  allow_avx2(false);
  EXPECT_TRUE(same(result, make()));
  EXPECT_TRUE(is_consistent(result));
}

INSTANTIATE_TEST_SUITE_P(Levels, Passes, ::testing::Values(CpuLevel::kPortable, CpuLevel::kAvx2),
                         [](const auto& level) { return std::string(to_string(level.param)); });

}  // namespace
}  // namespace sparsefeed::clusters
