#include "clusters/operations/tile.h"

#include <atomic>
#include <thread>

#include "base/random.h"
#include "clusters/arrays/flatten.h"
#include "clusters/fixtures.h"
#include "clusters/layouts/writer.h"
#include "clusters/operations/synthetic.h"

namespace sparsefeed::clusters {
namespace {

TEST(TileSelect, ChildrenStayInFileOrderAndEdgesKeepTheirDirection) {
  const Nag nag = select(Tile(tiny_nag()), 1, IndexList{2, 0});
  EXPECT_EQ(values_of(nag, "0/pos"), Ints({1, 3, 4, 5}));
  EXPECT_EQ(values_of(nag, "0/super_index"), Ints({1, 0, 1, 0}));
  EXPECT_EQ(values_of(nag, "0/y/pointers"), Ints({0, 2, 3, 3, 3}));
  EXPECT_EQ(values_of(nag, "0/y/values"), Ints({2, 3, 200}));
  EXPECT_EQ(values_of(nag, "1/sub/points"), Ints({3, 1, 2, 0}));
  EXPECT_EQ(values_of(nag, "1/edge_index"), Ints({1, 0}));
  EXPECT_EQ(values_of(nag, "1/edge_attr"), Ints({11}));
  EXPECT_EQ(values_of(nag, "2/pos"), Ints({1}));
}

TEST(TileSelect, ParentsAscendAndGetTheirSubRebuilt) {
  const Nag nag = select(Tile(tiny_nag()), 0, IndexList{5, 0, 3});
  EXPECT_EQ(values_of(nag, "0/pos"), Ints({5, 0, 3}));
  EXPECT_EQ(values_of(nag, "0/super_index"), Ints({1, 0, 1}));
  EXPECT_EQ(values_of(nag, "1/pos"), Ints({1, 2}));
  EXPECT_EQ(values_of(nag, "1/sub/pointers"), Ints({0, 1, 3}));
  EXPECT_EQ(values_of(nag, "1/sub/points"), Ints({1, 0, 2}));
  EXPECT_EQ(values_of(nag, "1/edge_attr"), Ints({12}));
  EXPECT_EQ(values_of(nag, "2/sub/pointers"), Ints({0, 1, 2}));
}

TEST(TileSelect, ALevelThatLosesAllEdgesKeepsBothKeys) {
  const Level level = select(Tile(tiny_nag()), 1, IndexList{1}).level(1);
  EXPECT_EQ(level.tensors.at("edge_index").shape(), Array::Shape({2, 0}));
  EXPECT_EQ(level.tensors.at("edge_attr").shape(), Array::Shape({0, 1}));
}

TEST(TileSelect, ThreeNodesAndThreeEdgesConfuseNoKey) {
  Nag nag = tiny_nag();
  for (const char* key : {"pos_offset", "v_edge_attr", "edge_weight", "neighbor_distance"}) {
    nag.levels[1].tensors[key] = floats({7, 8, 9});
  }
  nag = select(Tile(nag), 1, IndexList{2, 0});
  EXPECT_EQ(values_of(nag, "1/pos_offset"), Ints({7, 8, 9}));
  EXPECT_EQ(values_of(nag, "1/v_edge_attr"), Ints({9, 7}));
  EXPECT_EQ(values_of(nag, "1/edge_weight"), Ints({8}));
  EXPECT_FALSE(nag.level(1).tensors.contains("neighbor_distance"));
}

TEST(TileSelect, InstancesAreSummedUpFromTheLowestLevel) {
  Nag nag = tiny_nag();
  constexpr int64_t kHuge = int64_t{1} << 40;
  nag.levels[0].containers["obj"] = {.kind = CsrKind::kInstances,
                                     .pointers = ints({0, 1, 2, 4, 5, 6, 7}),
                                     .columns = {{ints({kHuge, 9, kHuge, 4, 9, 9, 4}), true},
                                                 {ints({200, 1, 100, 3, 5, 1, 7})},
                                                 {ints({-1, 2, -1, 0, 2, 2, 0})}}};
  nag = select(Tile(nag), 1, IndexList{2, 1});
  EXPECT_EQ(values_of(nag, "1/obj/pointers"), Ints({0, 2, 4}));
  EXPECT_EQ(values_of(nag, "1/obj/obj"), Ints({4, 9, 4, kHuge}));
  EXPECT_EQ(values_of(nag, "1/obj/count"), Ints({7, 5, 3, 300}));
  EXPECT_EQ(values_of(nag, "2/obj/y"), Ints({0, -1, 0, 2}));
}

TEST(TileSelect, AMissingLinkIsWorkedOutFromTheOther) {
  Nag nag = tiny_nag();
  nag.levels[1].containers.erase("sub");
  nag.levels[1].tensors.erase("super_index");
  const Nag selected = select(Tile(nag), 1, IndexList{2, 0});
  EXPECT_EQ(values_of(selected, "0/pos"), Ints({1, 3, 4, 5}));
  EXPECT_EQ(values_of(selected, "2/pos"), Ints({1}));
  nag.levels[0].tensors.erase("super_index");
  EXPECT_ERROR(select(Tile(nag), 1, IndexList{0}), kMismatch, "has no sub");
}

TEST(TileSelect, EmptyOrRepeatedIndicesAndUnknownLevelsAreRefused) {
  const Tile tile(tiny_nag());
  EXPECT_ERROR(select(tile, 1, IndexList{}), kInvalidArgument, "keeps no node");
  EXPECT_ERROR(select(tile, 1, IndexList{1, 1}), kInvalidArgument, "is repeated");
  EXPECT_ERROR(select(tile, 3, IndexList{0}), kInvalidArgument, "level 3 is not among");
}

using TileFile = FileTest;

TEST_F(TileFile, LevelsKeepTheirNumbersAndFiltersSkipUnknownKeys) {
  write_file(file.path, tiny_nag());
  const Tile tile =
      Tile::open(file, {.low = 1, .keys = {{"sub", "absent"}}, .keys_low = {{"pos"}}});
  EXPECT_EQ(names_of(flatten(tile.load())),
            std::vector<std::string>(
                {"1/_num_nodes", "1/pos", "2/_num_nodes", "2/sub/pointers", "2/sub/points"}));
  EXPECT_EQ(tile.byte_size(), 3 * 4 + 3 + 3);
  EXPECT_ERROR(Tile::open(file, {.high = 3}), kInvalidArgument, "levels 0 to 3; it holds 0 to 2");
}

TEST_F(TileFile, ASelectionFollowsLinksThatTheFilterLeavesOut) {
  write_file(file.path, tiny_nag());
  const Tile tile = Tile::open(file, {.keys = {{"pos", "edge_attr"}}});
  for (const Tile& either : {tile, tile.preload()}) {
    const Nag nag = select(either, 1, IndexList{2, 0});
    EXPECT_EQ(values_of(nag, "0/pos"), Ints({1, 3, 4, 5}));
    EXPECT_EQ(values_of(nag, "1/edge_attr"), Ints({11}));
    EXPECT_EQ(flatten(nag).size(), 7);
  }
}

TEST_F(TileFile, LinksOutOfTheRangeAreRenumberedAndIdsLeadBack) {
  write_file(file.path, tiny_nag());
  const Tile tile = Tile::open(file, {.low = 1, .high = 1});
  const Nag nag = select(tile, 1, IndexList{2, 0}, NodeIds::kAdd);
  EXPECT_EQ(values_of(nag, "1/super_index"), Ints({0, 0}));
  EXPECT_EQ(values_of(nag, "1/sub/points"), Ints({3, 1, 2, 0}));
  EXPECT_EQ(values_of(nag, "1/sub_id"), Ints({1, 3, 4, 5}));

  const Nag again = select(Tile(nag), 1, IndexList{0}, NodeIds::kAdd);
  EXPECT_EQ(values_of(again, "1/node_id"), Ints({2}));
  EXPECT_EQ(values_of(again, "1/sub_id"), Ints({3, 5}));
}

TEST_F(TileFile, RandomChainsGiveOneConsistentResultHoweverTheyAreRun) {
  const Nag whole = synthetic_tile({.node_counts = {3'000, 200, 40, 8}, .instances = true});
  write_file(file.path, whole);
  const Tile stored = Tile::open(file);
  const Tile preloaded = stored.preload();
  ASSERT_TRUE(same(stored.load(), whole));
  ASSERT_TRUE(same(preloaded.load(), whole));

  for (uint64_t seed = 0; seed < 25; ++seed) {
    Random random(seed);
    std::vector<SelectStep> steps;
    Nag stepwise = whole;
    while (steps.size() <= seed % 3) {
      const auto level = static_cast<int>(random.below(4));
      const size_t count = stepwise.level(level).node_count;
      const Permutation order(count, random.next());
      IndexList list(1 + random.below(count));
      for (size_t i = 0; i < list.size(); ++i) list[i] = static_cast<int64_t>(order[i]);
      steps.push_back({level, list});
      stepwise = select(Tile(stepwise), level, list, NodeIds::kAdd);
    }
    EXPECT_TRUE(is_consistent(stepwise)) << seed;
    EXPECT_TRUE(same(stored.select(steps, NodeIds::kAdd), stepwise)) << seed;
    EXPECT_TRUE(same(preloaded.select(steps, NodeIds::kAdd), stepwise)) << seed;
  }
}

TEST_F(TileFile, ManyThreadsShareAndOpenTiles) {
  const Nag whole = synthetic_tile({.node_counts = {2'000, 100, 10}});
  write_file(file.path, whole);
  put("level_0/rgb", whole.level(0).tensors.at("rgb"), *compressed({128, 3}));
  const Nag expected = select(Tile(whole), 1, Slice{.step = 3});
  const Tile shared = Tile::open(file);
  std::atomic<int> matches = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 6; ++i) {
          const Tile tile = i % 2 == 0 ? shared : Tile::open(file);
          if (same(select(tile, 1, Slice{.step = 3}), expected)) ++matches;
        }
      });
    }
  }
  EXPECT_EQ(matches, 24);
}

}  // namespace
}  // namespace sparsefeed::clusters
