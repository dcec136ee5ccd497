// Every way in which a sound file may be laid out or stored.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <numeric>

#include "clusters/arrays/numbers.h"
#include "clusters/fixtures.h"
#include "clusters/hdf5/read_paths.h"
#include "clusters/layouts/describe.h"
#include "clusters/layouts/writer.h"
#include "clusters/operations/batch.h"
#include "clusters/operations/synthetic.h"

namespace sparsefeed::clusters {
namespace {

using Layout = FileTest;

Csr instances() {
  return {.kind = CsrKind::kInstances,
          .pointers = ints({0, 1, 2}),
          .columns = {{ints({70, 5}), true}, {ints({300, 1})}, {ints({-1, 2})}}};
}

// Turns a read path off for the length of a test.
class Without {
 public:
  explicit Without(const char* name) : name_(name) { read_paths().set_enabled(name_, false); }
  Without(const Without&) = delete;
  ~Without() { read_paths().set_enabled(name_, true); }  // NOLINT(bugprone-exception-escape)

 private:
  const char* name_;
};

TEST_F(Layout, OlderGenerationsGiveTheSameNag) {
  Nag nag = tiny_nag();
  nag.levels[2].containers["obj"] = instances();
  write_file(file.path, nag);
  EXPECT_EQ(describe(file).generation, "v3");

  for (const std::string level : {"0", "1", "2"}) rename("level_" + level, "partition_" + level);
  for (const std::string sub : {"partition_1/_cluster_/sub/", "partition_2/_cluster_/sub/"}) {
    rename(sub + "value_0", sub + "points");
    remove(sub + "is_index_value");
  }
  const std::string obj = "partition_2/_instance_data_/obj/";
  remove(obj + "is_index_value");
  for (const char* column : {"0", "1", "2"}) rename(obj + "value_" + column, obj + column);
  EXPECT_EQ(describe(file).generation, "v2.1");
  EXPECT_TRUE(same(Tile::open(file).load(), nag));

  rename(obj + "0", obj + "obj");
  rename(obj + "1", obj + "count");
  rename(obj + "2", obj + "y");
  rename("partition_2/_instance_data_", "partition_2/_obj_");
  remove("partition_0/_not_indexable_");
  EXPECT_EQ(describe(file).generation, "v1 to v2.0");
  EXPECT_TRUE(same(Tile::open(file).load(), nag));
}

TEST_F(Layout, AClusterOpensAtAnyGroup) {
  write_file(file.path, tiny_nag());
  EXPECT_EQ(values_of(Container::open(file, "/level_2/_cluster_/sub/").to_super_index()),
            Ints({1, 0, 1}));
  EXPECT_ERROR(Container::open(file), kMismatch, "is a NAG; name a group");
  EXPECT_ERROR(Container::open(file, "level_2/sub"), kNotFound, "'/level_2' has no entry 'sub'");
  EXPECT_ERROR(Container::open(file, "level_0/_csr_/y").to_super_index(), kMismatch,
               "not a Cluster");
}

TEST_F(Layout, AStandaloneInstanceDataIsGenericUnlessAskedFor) {
  write_file(file.path, instances());
  EXPECT_EQ(Container::open(file).kind(), CsrKind::kGeneric);
  EXPECT_TRUE(same(Container::open(file, "/", CsrKind::kInstances).select(), instances()));
  EXPECT_ERROR(Container::open(file, "/", CsrKind::kCluster), kMismatch, "has 3 columns");
  EXPECT_ERROR(Tile::open(file), kMismatch, "not a NAG");
}

TEST_F(Layout, ColumnsAreOrderedByNumberNotByName) {
  Csr wide{.pointers = ints({0, 1})};
  for (int64_t column = 0; column < 12; ++column)
    wide.columns.push_back({ints({column, 0}, {1, 2})});
  write_file(file.path, wide);
  EXPECT_TRUE(same(Container::open(file).select(), wide));
}

TEST_F(Layout, AFileMayStartAboveLevelZero) {
  Nag nag = tiny_nag();
  nag.levels.erase(nag.levels.begin());
  nag.first_level = 1;
  write_file(file.path, nag);
  EXPECT_TRUE(same(Tile::open(file).load(), nag));
  EXPECT_ERROR(Tile::open(file, {.low = 0}), kInvalidArgument, "it holds 1 to 2");
}

TEST_F(Layout, ALoneDataIsLevelZero) {
  put("pos", floats({1, 2}, {2, 1}));
  EXPECT_EQ(describe(file).kind, "Data");
  EXPECT_EQ(values_of(Tile::open(file).load(), "0/pos"), Ints({1, 2}));
}

TEST_F(Layout, ASavedBatchKeepsItsRecordsUntilItIsSelectedFrom) {
  const Nag both = batch(std::vector{tiny_nag(), tiny_nag()});
  write_file(file.path, both);
  EXPECT_EQ(describe(file).batch_size, 2);
  EXPECT_TRUE(same(Tile::open(file).load(), both));
  const Level level = select(Tile::open(file), 1, IndexList{4, 0, 1}).level(1);
  EXPECT_EQ(values_of(level.tensors.at("batch")), Ints({1, 0, 0}));
  EXPECT_FALSE(level.tensors.contains("ptr"));
  EXPECT_TRUE(level.slices.empty());
}

TEST_F(Layout, HistogramRowsWithoutPointersAreZero) {
  write_file(file.path, tiny_nag());
  put("level_0/_csr_/y/pointers", ints({0, 1, 3, 4, 5}));
  EXPECT_TRUE(same(Tile::open(file).load(), tiny_nag()));
}

TEST_F(Layout, ADescriptionListsArraysAndCountsClasses) {
  Nag nag = tiny_nag();
  nag.levels[2].tensors["y"] = ints({200, 1, 0, 100, 2, 0}, {2, 3});
  write_file(file.path, nag);
  const Description description = describe(file);
  EXPECT_EQ(description.kind, "NAG");
  EXPECT_EQ(description.byte_size, Tile::open(file).byte_size());
  const Description::Level& points = description.levels.at(0);
  EXPECT_EQ(points.keys, std::vector<std::string>({"pos", "super_index", "y"}));
  EXPECT_EQ(points.arrays.at(0).shape, Array::Shape({6, 1}));
  EXPECT_EQ(points.arrays.at(0).dtype, DType::kFloat32);
  EXPECT_EQ(points.class_counts, Ints({3, 4, 203}));
  EXPECT_EQ(description.levels.at(2).class_counts, Ints({300, 3, 0}));
  EXPECT_EQ(describe(file, "level_1/_cluster_/sub").levels.at(0).node_count, 3);
}

TEST_F(Layout, BothReadPathsAgree) {
  const Nag nag = synthetic_tile({.node_counts = {30'000, 900, 100}});
  write_file(file.path, nag);
  const Nag expected = select(Tile(nag), 1, IndexList{700, 3});
  for (const char* path : {"hdf5-direct", "hdf5-library"}) {
    const Without without(path);
    EXPECT_TRUE(same(Tile::open(file).load(), nag));
    EXPECT_TRUE(same(select(Tile::open(file), 1, IndexList{700, 3}), expected));
  }
}

TEST_F(Layout, CompressedDatasetsAreDeclinedToTheLibrary) {
  const Csr cluster = synthetic_cluster(150'000, 500, 0);
  write_file(file.path, cluster);
  put("value_0", cluster.columns[0].values, *compressed({1'000}));
  const Container stored = Container::open(file);
  EXPECT_TRUE(same(stored.select(Slice{.step = -7}), Container(cluster).select(Slice{.step = -7})));
  const Without without("hdf5-library");
  EXPECT_ERROR(stored.select(), kMismatch, "hdf5-direct (a.h5: '/value_0' is not contiguous)");
}

TEST_F(Layout, ChunksOfAnyShapeAreReadABoxAtATime) {
  Nag nag = synthetic_tile({.node_counts = {700, 20, 4}});
  Ints numbers(size_t{700} * 5 * 3);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Array cube = nag.levels[0].tensors["cube"] = ints(numbers, {700, 5, 3});
  const Array flat = nag.levels[1].tensors["flat"] = ints(numbers, {20, 525});
  write_file(file.path, nag);
  for (const std::vector<hsize_t>& chunk :
       {std::vector<hsize_t>{1, 1, 1}, {1, 5, 3}, {3, 2, 2}, {20, 1, 3}}) {
    put("level_0/cube", cube, *compressed(chunk));
    put("level_1/flat", flat, *compressed({chunk[0], chunk[1]}));
    EXPECT_TRUE(same(Tile::open(file).load(), nag));
    const IndexList some = {17, 4, 5};
    EXPECT_TRUE(same(select(Tile::open(file), 1, some), select(Tile(nag), 1, some)));
  }
}

TEST_F(Layout, ALargeBigEndianDatasetAndAScalarAreConverted) {
  const Array values = convert(synthetic_cluster(600'000, 1, 0).columns[0].values, DType::kInt32);
  Array swapped = Array::of<int32_t>({values.rows()});
  for (size_t i = 0; i < values.bytes().size(); ++i) swapped.bytes()[i] = values.bytes()[i ^ 3];
  put("pos", floats({1, 2}, {2, 1}));
  put("wide", H5T_STD_I32BE, {2, 300'000}, swapped.bytes().data());
  put("one", H5T_STD_I16BE, {}, "\1\2");
  const Nag loaded = Tile::open(file).load();
  EXPECT_TRUE(values_of(loaded, "0/wide") == values_of(values));
  EXPECT_EQ(values_of(loaded, "0/one"), Ints({258}));
}

TEST_F(Layout, BigEndianDatasetsAreConverted) {
  write_file(file.path, tiny_cluster());
  const std::vector<uint8_t> pointers = {0, 0, 0, 2, 0, 5, 0, 5, 0, 7};
  put("pointers", H5T_STD_I16BE, {5}, pointers.data());
  EXPECT_TRUE(same(Container::open(file).select(), tiny_cluster()));
}

TEST_F(Layout, AUserBlockDoesNotShiftDirectReads) {
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  H5Pset_userblock(*creation, 512);
  H5Fclose(H5Fcreate(file.path.c_str(), H5F_ACC_EXCL, *creation, H5P_DEFAULT));
  put("pointers", tiny_cluster().pointers);
  put("points", tiny_cluster().columns[0].values);
  EXPECT_TRUE(same(Container::open(file).select(), tiny_cluster()));
}

TEST_F(Layout, ALockedReadOnlyFileInAReadOnlyFolderOpens) {
  namespace fs = std::filesystem;
  write_file(file.path, tiny_cluster());
  fs::permissions(file.path, fs::perms::owner_read);
  fs::permissions(folder.path(), fs::perms::owner_read | fs::perms::owner_exec);
  const int descriptor = ::open(file.path.c_str(), O_RDONLY | O_CLOEXEC);
  ASSERT_EQ(::flock(descriptor, LOCK_EX), 0);
  EXPECT_TRUE(same(Container::open(file).select(), tiny_cluster()));
  ::close(descriptor);
  fs::permissions(folder.path(), fs::perms::owner_all);
}

TEST_F(Layout, TheSameSeedWritesTheSameBytes) {
  const auto bytes_for = [&](uint64_t seed) {
    write_file(file.path, synthetic_tile({.node_counts = {500, 20, 4}, .seed = seed}));
    return test::read_bytes(file.path);
  };
  EXPECT_TRUE(bytes_for(1) == bytes_for(1));
  EXPECT_FALSE(bytes_for(1) == bytes_for(2));
  EXPECT_ERROR(synthetic_tile({.node_counts = {5, 6}}), kInvalidArgument, "none larger");
  EXPECT_ERROR(write_file(folder.path() / "no/a.h5", tiny_nag()), kIo, "cannot write");
}

FileLocation reference(const std::string& name) {
  return {name, *test::reference_data() / "clusters" / name};
}

TEST(ReferenceFiles, EveryGenerationOfATileLoadsTheSame) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const auto load = [](const std::string& name) { return Tile::open(reference(name)).load(); };
  EXPECT_TRUE(same(load("v1/nag_indoor.h5"), load("v3/nag_indoor.h5")));
  for (const char* name :
       {"v2.0/nag_aerial.h5", "v2.1/nag_aerial.h5", "repacked/nag_aerial_v3_gzip.h5"}) {
    EXPECT_TRUE(same(load(name), load("v3/nag_aerial.h5"))) << name;
  }
}

TEST(ReferenceFiles, TheRealTileSelectsToAConsistentHierarchy) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const Tile tile = Tile::open(reference("real/demo_nag_v3.h5"));
  EXPECT_EQ(tile.node_count(0), 41'568);
  for (int level = 0; level <= 3; ++level) {
    EXPECT_TRUE(is_consistent(select(tile, level, Slice{.step = -5})));
  }
}

}  // namespace
}  // namespace sparsefeed::clusters
