#include "clusters/operations/sampling.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/random.h"
#include "clusters/arrays/flatten.h"
#include "clusters/fixtures.h"
#include "clusters/layouts/writer.h"
#include "clusters/operations/batch.h"
#include "clusters/operations/synthetic.h"

namespace sparsefeed::clusters {
namespace {

using Points = SampleOptions::Points;
using Crops = SampleOptions::Crops;

constexpr SampleOptions kTraining = {.node_size = true,
                                     .points = Points{4, 16},
                                     .crops = Crops{.radius = 1.5},
                                     .drop_fraction = 0.1,
                                     .max_nodes = 120,
                                     .node_ids = NodeIds::kAdd};

Nag make_tile(uint64_t seed = 0) {
  return synthetic_tile({.node_counts = {6'000, 300, 60}, .instances = true, .seed = seed});
}

Nag sampled(const Tile& tile, SampleOptions options, uint64_t key = 1) {
  options.node_ids = NodeIds::kAdd;
  return batch(sample({&tile, 1}, options, key).elements);
}

// The distinct crops around the three segments of tiny_nag(), once they are put at `pos`.
std::set<Ints> crops_at(const std::vector<float>& pos, Crops crops) {
  Nag nag = tiny_nag();
  nag.levels[1].tensors["pos"] = floats(pos, {3, 3});
  const Tile tile(nag);
  crops.count = 3;
  std::set<Ints> found;
  const Sample result = sample({&tile, 1}, {.crops = crops, .node_ids = NodeIds::kAdd}, 0);
  for (const Nag& crop : result.elements) found.insert(values_of(crop, "1/node_id"));
  return found;
}

TEST(Sampling, SegmentsKeepASaturatingNumberOfPoints) {
  for (const auto& [size, kept] :
       {std::pair{10U, 10U}, {40, 38}, {100, 83}, {300, 125}, {2000, 128}}) {
    EXPECT_EQ(points_kept(size, {32, 128}), kept);
  }
  for (uint32_t size = 1; size < 1'500; ++size) {
    const auto smooth = static_cast<uint32_t>(128 * static_cast<float>(std::tanh(size / 128.0)));
    ASSERT_EQ(points_kept(size, {1, 128}), std::max(smooth, 1U)) << size;
  }
}

TEST(Sampling, SampledPointsAreGroupedByTheirOwnSegment) {
  const Nag whole = make_tile();
  const Nag nag = sampled(Tile(whole), {.node_size = true, .points = Points{4, 16}});
  const Ints sizes = values_of(nag, "1/node_size");
  const Ints pointers = values_of(nag, "1/sub/pointers");
  for (size_t i = 0; i < sizes.size(); ++i) {
    EXPECT_EQ(pointers[i + 1] - pointers[i], points_kept(static_cast<uint32_t>(sizes[i]), {4, 16}));
  }
  const Ints ids = values_of(nag, "0/node_id");
  const Ints all_parents = values_of(whole, "0/super_index");
  Ints parents(ids.size());
  std::ranges::transform(ids, parents.begin(), [&](int64_t id) { return all_parents[id]; });
  EXPECT_EQ(parents, values_of(nag, "0/super_index"));
  EXPECT_TRUE(std::ranges::is_sorted(parents));
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), ids.size());
}

TEST(Sampling, EveryPointAndEverySegmentIsEquallyLikely) {
  const Tile tile(tiny_nag());
  std::vector<int> hits(6);
  for (uint64_t key = 0; key < 600; ++key) {
    const SampleOptions options{.points = Points{1, 1}, .drop_fraction = 0.4};
    for (const int64_t id : values_of(sampled(tile, options, key), "0/node_id")) ++hits[id];
  }
  for (const int count : hits) EXPECT_NEAR(count, 200, 45);
}

TEST(Sampling, NodeSizeCountsPointsBeforeAnySampling) {
  const Tile tile(tiny_nag());
  EXPECT_EQ(values_of(sampled(tile, {.node_size = true}), "2/node_size"), Ints({2, 4}));
  const Nag nag = sampled(tile, {.node_size = true, .points = Points{1, 1}});
  EXPECT_EQ(values_of(nag, "1/node_size"), Ints({2, 2, 2}));
  EXPECT_EQ(values_of(nag, "2/node_size"), Ints({2, 4}));
}

TEST(Sampling, ASphereIncludesItsSurfaceAndACylinderIgnoresHeight) {
  const std::vector<float> pos = {0, 0, 0, 3, 4, 0, 0, 0, 9};
  EXPECT_EQ(crops_at(pos, {.radius = 5}), std::set<Ints>({{0, 1}, {2}}));
  EXPECT_EQ(crops_at(pos, {.radius = 4, .cylinder = true}), std::set<Ints>({{0, 2}, {1}}));
}

TEST(Sampling, TiesInDistanceGoToTheLowerNode) {
  EXPECT_EQ(crops_at({1, 0, 0, 3, 0, 0, 2, 0, 0}, {.radius = 9, .max_nodes = 2}),
            std::set<Ints>({{0, 2}, {1, 2}}));
  EXPECT_EQ(crops_at(std::vector<float>(9), {.radius = 9, .max_nodes = 2}), std::set{Ints({0, 1})});
}

TEST(Sampling, CropsAreSpreadOverTheTiles) {
  const std::vector tiles(3, Tile(tiny_nag()));
  EXPECT_EQ(sample(tiles, {.crops = Crops{.radius = 1}}, 0).tiles,
            std::vector<size_t>({0, 0, 1, 2}));
  EXPECT_EQ(sample(tiles, {.crops = Crops{2, 1}}, 0).tiles, std::vector<size_t>({0, 1}));
}

TEST(Sampling, DropsRoundDownAndCapsCountAllElements) {
  const Tile two_levels(synthetic_tile({.node_counts = {500, 109}}));
  EXPECT_EQ(sampled(two_levels, {.drop_fraction = 0.1}).level(1).node_count, 99);
  const Nag capped = sampled(Tile(make_tile()), {.crops = Crops{.radius = 2}, .max_nodes = 2});
  EXPECT_EQ(capped.level(1).node_count, 2);
  EXPECT_TRUE(is_consistent(capped));
}

TEST(Sampling, ACropIsTheSelectionOfItsSegments) {
  const Tile tile(make_tile());
  const Nag crop =
      sample({&tile, 1}, {.crops = Crops{.radius = 1}, .node_ids = NodeIds::kAdd}, 5).elements[2];
  EXPECT_TRUE(same(crop, select(tile, 1, values_of(crop, "1/node_id"), NodeIds::kAdd)));
}

TEST(Sampling, BadOptionsAreRefused) {
  const Tile tile(tiny_nag());
  EXPECT_ERROR(sampled(tile, {.points = Points{9, 8}}), kInvalidArgument, "n_min <= n_max");
  EXPECT_ERROR(sampled(tile, {.crops = Crops{}}), kInvalidArgument, "radius");
  EXPECT_ERROR(sampled(tile, {.crops = Crops{257, 1}}), kInvalidArgument, "from 1 to 256");
  EXPECT_ERROR(sampled(tile, {.drop_fraction = 1}), kInvalidArgument, "drop_fraction");
  EXPECT_ERROR(sampled(tile, {.max_nodes = 0}), kInvalidArgument, "max_nodes");
}

using SamplingFile = FileTest;

TEST_F(SamplingFile, TheKeyAndTheDataAloneDecide) {
  write_file(file.path, make_tile());
  const Tile stored = Tile::open(file);
  for (uint64_t key = 0; key < 8; ++key) {
    const Nag nag = sampled(stored, kTraining, key);
    EXPECT_TRUE(is_consistent(nag));
    EXPECT_TRUE(same(nag, sampled(Tile(make_tile()), kTraining, key)));
    EXPECT_TRUE(same(nag, sampled(stored.preload(), kTraining, key)));
    EXPECT_FALSE(same(nag, sampled(stored, kTraining, key + 1)));
  }
}

TEST_F(SamplingFile, LevelZeroIsNeededOnlyToSamplePoints) {
  write_file(file.path, make_tile());
  const Tile upper = Tile::open(file, {.low = 1});
  EXPECT_ERROR(sampled(upper, kTraining), kInvalidArgument, "needs levels 0 and 1");
  SampleOptions options = kTraining;
  options.points.reset();
  EXPECT_EQ(values_of(sampled(upper, options), "1/node_size"),
            values_of(sampled(Tile::open(file), kTraining), "1/node_size"));
}

// Saved streams depend on every draw. If this number changes, they no longer resume.
TEST(Sampling, TheDrawsNeverChange) {
  const std::vector tiles = {Tile(make_tile(1)), Tile(make_tile(2))};
  const Nag nag = batch(sample(tiles, kTraining, 42).elements);
  uint64_t signature = 0;
  for (const int64_t id : values_of(nag, "0/node_id")) signature = make_key(signature, id);
  EXPECT_EQ(signature, 16063428208044324541U);
}

}  // namespace
}  // namespace sparsefeed::clusters
