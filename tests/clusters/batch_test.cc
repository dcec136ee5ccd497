#include "clusters/operations/batch.h"

#include "base/random.h"
#include "clusters/arrays/flatten.h"
#include "clusters/fixtures.h"
#include "clusters/operations/synthetic.h"

namespace sparsefeed::clusters {
namespace {

Csr one_group(const Array& values, bool is_index) {
  return {.pointers = ints({0, static_cast<int64_t>(values.rows())}),
          .columns = {{values, is_index}}};
}

Array joined(const Array& first, const Array& second, bool is_index = false) {
  const std::vector parts = {one_group(first, is_index), one_group(second, is_index)};
  return batch(parts).columns[0].values;
}

TEST(Batch, IdentifiersShiftByTheLargestPlusOne) {
  const std::vector parts = {make_cluster(ints({0, 2}), ints({4, 1})),
                             make_cluster(ints({0, 0}), ints({})),
                             make_cluster(ints({0, 3}), ints({6, 0, 3}))};
  EXPECT_TRUE(same(flatten(batch(parts)), {{"pointers", ints({0, 2, 2, 5})},
                                           {"points", ints({4, 1, 11, 5, 8})},
                                           {"sizes", ints({1, 1, 1})}}));
}

TEST(Batch, NoValueWraps) {
  EXPECT_EQ(values_of(joined(ints({255}), ints({255}), true)), Ints({255, 511}));
  EXPECT_EQ(values_of(joined(ints({INT32_MAX}), ints({0}), true)), Ints({INT32_MAX, 1LL << 31}));
  EXPECT_EQ(values_of(joined(ints({255}), ints({-1}))), Ints({255, -1}));
  EXPECT_ERROR(joined(ints({INT64_MAX}), ints({0}), true), kLimit, "overflow");
}

TEST(Batch, HalvesWidenToMeetFloats) {
  Array halves(DType::kFloat16, {4});
  const std::vector<uint8_t> bytes = {0x00, 0xc1, 0xff, 0x7b, 0x01, 0x00, 0x00, 0x7c};
  std::ranges::copy(bytes, halves.bytes().begin());
  const Array all = joined(halves, floats({1}));
  EXPECT_EQ(
      std::vector(all.values<float>().begin(), all.values<float>().end()),
      std::vector<float>({-2.5F, 65504, 0x1p-24F, std::numeric_limits<float>::infinity(), 1}));
}

TEST(Batch, ElementsMustBeAlike) {
  EXPECT_ERROR(batch(std::vector<Csr>()), kInvalidArgument, "at least one");
  EXPECT_ERROR(batch(std::vector{tiny_cluster(), one_group(ints({1}), false)}), kMismatch,
               "element 1 is a CSRData");
  EXPECT_ERROR(joined(ints({1}), floats({1})), kMismatch, "uint8 [1] in one element and float32");
  EXPECT_ERROR(joined(ints({1, 2}, {1, 2}), ints({1}, {1, 1})), kMismatch, "uint8 [1, 1]");
}

// Cuts a batch of Clusters where its sizes say, and takes back the shift of each element's members.
std::vector<Csr> unbatch(const Csr& joined) {
  const Container whole(joined);
  std::vector<Csr> elements;
  int64_t first = 0;
  int64_t shift = 0;
  for (const int64_t size : values_of(*joined.sizes)) {
    const Csr element = whole.select(Slice{first, first + size});
    Ints members = values_of(element.columns[0].values);
    for (int64_t& member : members) member -= shift;
    elements.push_back(make_cluster(element.pointers, ints(members)));
    first += size;
    if (!members.empty()) shift += std::ranges::max(members) + 1;
  }
  return elements;
}

TEST(Batch, SelectThenBatchThenUnbatchReturnsTheParts) {
  const Container whole(synthetic_cluster(2'000, 80, 0));
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    std::vector<Csr> parts(1 + random.below(5));
    for (Csr& part : parts) {
      const Permutation order(80, random.next());
      IndexList list(random.below(6));
      for (size_t i = 0; i < list.size(); ++i) list[i] = static_cast<int64_t>(order[i]);
      part = whole.select_clusters(list, seed % 2 == 0).cluster;
    }
    const std::vector<Csr> again = unbatch(batch(parts));
    ASSERT_EQ(again.size(), parts.size());
    for (size_t i = 0; i < parts.size(); ++i) EXPECT_TRUE(same(again[i], parts[i])) << seed;
  }
}

TEST(Batch, OnlyAWholeBatchKeepsItsSizes) {
  const Container both(batch(std::vector{tiny_cluster(), tiny_cluster()}));
  EXPECT_EQ(values_of(*both.select().sizes), Ints({4, 4}));
  EXPECT_FALSE(both.select(Slice{}).sizes);
}

TEST(NagBatch, EachKindOfKeyShiftsByItsOwnCount) {
  const Nag nag = batch(std::vector{tiny_nag(), select(Tile(tiny_nag()), 1, IndexList{2, 0})});
  EXPECT_EQ(values_of(nag, "0/super_index"), Ints({1, 0, 1, 2, 0, 2, 4, 3, 4, 3}));
  EXPECT_EQ(values_of(nag, "0/ptr"), Ints({0, 6, 10}));
  EXPECT_EQ(values_of(nag, "0/y/shape"), Ints({10, 3}));
  EXPECT_EQ(values_of(nag, "1/batch"), Ints({0, 0, 0, 1, 1}));
  EXPECT_EQ(values_of(nag, "1/super_index"), Ints({1, 0, 1, 2, 2}));
  EXPECT_EQ(values_of(nag, "1/sub/points"), Ints({4, 1, 0, 2, 5, 3, 9, 7, 8, 6}));
  EXPECT_EQ(values_of(nag, "1/edge_index"), Ints({0, 0, 1, 4, 1, 2, 2, 3}));

  EXPECT_EQ(values_of(nag, "1/_slice_dict/edge_index"), Ints({0, 3, 4}));
  EXPECT_EQ(values_of(nag, "1/_slice_dict/sub"), Ints({0, 1, 2}));
  EXPECT_EQ(values_of(nag, "0/_slice_dict/y"), Ints({0, 6, 10}));
  EXPECT_EQ(values_of(nag, "1/_inc_dict/super_index"), Ints({0, 2}));
  EXPECT_EQ(values_of(nag, "1/_inc_dict/pos"), Ints({0, 0}));
}

TEST(NagBatch, NeighbourPaddingIsNotShifted) {
  Nag nag = tiny_nag();
  nag.levels[2].tensors["neighbor_index"] = ints({1, -1, 0, -1}, {2, 2});
  EXPECT_EQ(values_of(batch(std::vector{nag, nag}), "2/neighbor_index"),
            Ints({1, -1, 0, -1, 3, -1, 2, -1}));
}

TEST(NagBatch, OnlyEdgesMayBeMissing) {
  Nag bare = tiny_nag();
  bare.levels[1].tensors.erase("edge_index");
  bare.levels[1].tensors.erase("edge_attr");
  EXPECT_EQ(values_of(batch(std::vector{bare, tiny_nag()}), "1/edge_index"),
            Ints({3, 3, 4, 4, 5, 5}));
  bare.levels[1].tensors.erase("pos");
  EXPECT_ERROR(batch(std::vector{tiny_nag(), bare}), kMismatch, "element 1 lacks 'pos' at level 1");
  bare.levels.pop_back();
  EXPECT_ERROR(batch(std::vector{tiny_nag(), bare}), kMismatch, "set low and high");
}

TEST(NagBatch, AListIsFlattenedByPosition) {
  const std::vector nags = {tiny_nag(), tiny_nag()};
  const std::vector<std::string> names = names_of(flatten(nags));
  EXPECT_EQ(names.front(), "0/0/_num_nodes");
  EXPECT_EQ(names.back(), "1/2/sub/points");
}

}  // namespace
}  // namespace sparsefeed::clusters
