#include "clusters/operations/container.h"

#include <numeric>
#include <utility>

#include "base/random.h"
#include "clusters/arrays/flatten.h"
#include "clusters/arrays/nodes.h"
#include "clusters/fixtures.h"
#include "clusters/layouts/writer.h"
#include "clusters/operations/synthetic.h"

namespace sparsefeed::clusters {
namespace {

// Which of five groups an index names.
Ints named_by(const Index& index) {
  const Container numbers(make_cluster(ints({0, 1, 2, 3, 4, 5}), ints({0, 1, 2, 3, 4})));
  return values_of(numbers.select(index).columns[0].values);
}

TEST(Index, NoIndexIsEverythingAndAnEmptyOneIsNothing) {
  EXPECT_EQ(named_by({}), Ints({0, 1, 2, 3, 4}));
  EXPECT_EQ(named_by(IndexList{}), Ints());
  EXPECT_EQ(named_by(Mask{{0, 0, 0, 0, 0}}), Ints());
}

TEST(Index, ListsKeepTheirOrderAndMasksAscend) {
  EXPECT_EQ(named_by(IndexList{4, 0, 4}), Ints({4, 0, 4}));
  EXPECT_EQ(named_by(Mask{{0, 1, 0, 255, 1}}), Ints({1, 3, 4}));
}

TEST(Index, SlicesHaveOpenEndsAndSteps) {
  EXPECT_EQ(named_by(Slice{.stop = 2}), Ints({0, 1}));
  EXPECT_EQ(named_by(Slice{.start = 3}), Ints({3, 4}));
  EXPECT_EQ(named_by(Slice{0, 5, 2}), Ints({0, 2, 4}));
  EXPECT_EQ(named_by(Slice{.step = -2}), Ints({4, 2, 0}));
  EXPECT_EQ(named_by(Slice{3, 1, -1}), Ints({3, 2}));
  EXPECT_EQ(named_by(Slice{3, 2, 2}), Ints());
  EXPECT_EQ(named_by(Slice{.step = INT64_MAX}), Ints({0}));
  EXPECT_EQ(named_by(Slice{.step = INT64_MIN}), Ints({4}));
}

TEST(Index, WhatLiesOutsideTheRowsIsRefused) {
  EXPECT_ERROR(named_by(IndexList{5}), kInvalidArgument, "index 5 is out of range for 5");
  EXPECT_ERROR(named_by(IndexList{-1}), kInvalidArgument, "index -1 is negative");
  EXPECT_ERROR(named_by(Slice{2, 6}), kInvalidArgument, "index 6 is out of range");
  EXPECT_ERROR(named_by(Slice{.start = 5, .step = -1}), kInvalidArgument, "out of range");
  EXPECT_ERROR(named_by(Slice{.step = 0}), kInvalidArgument, "step is 0");
  EXPECT_ERROR(named_by(Mask{{1, 1}}), kInvalidArgument, "has 2 entries and needs 5");
}

TEST(Container, SuperIndexNamesTheClusterOfEachPoint) {
  EXPECT_EQ(values_of(Container(tiny_cluster()).to_super_index()), Ints({1, 0, 3, 1, 0, 3, 1}));
}

TEST(Container, ARawSelectionKeepsMembersAndTheirType) {
  const auto [cluster, update] = Container(tiny_cluster()).select_clusters(IndexList{3, 0}, false);
  EXPECT_TRUE(same(cluster, make_cluster(ints({0, 2, 4}), ints({5, 2, 4, 1}))));
  EXPECT_EQ(cluster.columns[0].values.dtype(), DType::kUint8);
  EXPECT_FALSE(update);
  EXPECT_ERROR(Container(cluster).to_super_index(), kDamaged, "holds 5, outside the range [0, 4)");
}

TEST(Container, UpdateSubRenumbersMembersByAscendingPoint) {
  const Container whole(tiny_cluster());
  const Arrays expected = {{"pointers", ints({0, 2, 4})},
                           {"points", ints({3, 1, 2, 0})},
                           {"idx_sub", ints({1, 2, 4, 5})},
                           {"sub_super", ints({1, 0, 1, 0})}};
  EXPECT_TRUE(same(flatten(whole.select_clusters(IndexList{3, 0}, true)), expected));
  const Container raw(whole.select(IndexList{3, 0}));
  EXPECT_TRUE(same(flatten(raw.select_clusters({}, true)), expected));
}

TEST(Container, FarFlungMembersAreRenumberedToo) {
  const Container sparse(make_cluster(ints({0, 2, 3}), ints({900'000'000, 7, 5'000})));
  const auto [cluster, update] = sparse.select_clusters({}, true);
  EXPECT_EQ(values_of(cluster.columns[0].values), Ints({2, 0, 1}));
  EXPECT_EQ(values_of(update->idx_sub.value()), Ints({7, 5'000, 900'000'000}));
}

TEST(Container, EmptyClustersStay) {
  const auto [cluster, update] = Container(tiny_cluster()).select_clusters(IndexList{2}, true);
  EXPECT_EQ(values_of(cluster.pointers), Ints({0, 0}));
  EXPECT_EQ(values_of(update->idx_sub.value()), Ints());
}

TEST(Container, UpdateSubRefusesARepeatedCluster) {
  EXPECT_ERROR(Container(tiny_cluster()).select_clusters(IndexList{2, 0, 2}, true),
               kInvalidArgument, "index 2 is repeated");
}

TEST(Container, RepeatsCannotBlowUpASelection) {
  const Container one_group(synthetic_cluster(100'000, 1, 0));
  EXPECT_ERROR(one_group.select(IndexList(100'000, 0)), kLimit, "repeats groups");
}

TEST(Container, GroupsThatOverlapAreDamageHoweverLarge) {
  constexpr Node kItems = 100'000;
  const Nodes pointers = Nodes::filled(4'000, 0);
  for (size_t i = 1; i < pointers.size(); i += 2) pointers[i] = kItems;
  const Container overlapping(make_cluster(pointers.array(), Nodes::iota(kItems).array()));
  EXPECT_ERROR(overlapping.select(Slice{.step = 2}), kDamaged, "decreases at or before entry 2");
}

using ContainerFile = FileTest;

TEST_F(ContainerFile, SelectingFromTheFileIsSelectingFromMemory) {
  const Csr cluster = synthetic_cluster(200'000, 5'000, 1);
  write_file(file.path, cluster);
  const Container stored = Container::open(file);
  EXPECT_EQ(stored.group_count(), 5'000);
  EXPECT_EQ(stored.byte_size(), 4 * (200'000 + 5'001));
  ClusterSelection sliced = stored.select_clusters(Slice{}, true);
  // With no index, an idx_sub of every point goes without saying.
  Ints every_point(stored.item_count());
  std::iota(every_point.begin(), every_point.end(), 0);
  EXPECT_EQ(values_of(std::exchange(sliced.update->idx_sub, std::nullopt).value()), every_point);
  EXPECT_TRUE(same(flatten(stored.select_clusters({}, true)), flatten(sliced)));
  for (const size_t count : {1, 3, 40, 2'000}) {
    const Permutation order(5'000, count);
    IndexList list(count);
    for (size_t i = 0; i < count; ++i) list[i] = static_cast<int64_t>(order[i]);
    EXPECT_TRUE(same(flatten(stored.select_clusters(list, true)),
                     flatten(Container(cluster).select_clusters(list, true))));
  }
}

}  // namespace
}  // namespace sparsefeed::clusters
