// One test for each way in which a file can be broken or hostile.

#include "clusters/arrays/numbers.h"
#include "clusters/fixtures.h"
#include "clusters/layouts/writer.h"
#include "clusters/operations/mapped_tiles.h"

namespace sparsefeed::clusters {
namespace {

class BadCluster : public FileTest {
 protected:
  BadCluster() { write_file(file.path, tiny_cluster()); }

  void load(const Index& index = {}) const { Container::open(file).select_clusters(index, true); }

  // A sound file that must not be read on another's say-so.
  std::string write_other() const {
    const std::filesystem::path path = folder.path() / "other.h5";
    write_file(path, tiny_cluster());
    return path.string();
  }
};

TEST_F(BadCluster, PointersDecrease) {
  put("pointers", ints({0, 5, 2, 5, 7}));
  EXPECT_ERROR(load(), kDamaged, "a.h5: '/pointers' decreases at or before entry 2");
  EXPECT_ERROR(load(IndexList{1}), kDamaged, "'/pointers' decreases");
  EXPECT_ERROR(load(IndexList{2, 0}), kDamaged, "'/pointers' decreases");
}

TEST_F(BadCluster, PointersOverrun) {
  put("pointers", ints({0, 2, int64_t{1} << 40, 5, 7}));
  EXPECT_ERROR(load(), kDamaged, "'/pointers' holds 1099511627776, outside the range [0, 8)");
  EXPECT_ERROR(load(IndexList{1}), kDamaged, "'/pointers' holds 1099511627776");
}

TEST_F(BadCluster, PointersStopShortOrAreEmpty) {
  put("pointers", ints({0, 2, 5, 5, 6}));
  EXPECT_ERROR(load(), kDamaged, "'/pointers' runs from 0 to 6");
  EXPECT_ERROR(load(IndexList{0}), kDamaged, "'/pointers' runs from 0 to 6");
  put("pointers", ints({}));
  EXPECT_ERROR(load(), kDamaged, "'/pointers' is empty");
}

TEST_F(BadCluster, AMemberIsOutOfRange) {
  put("value_0", convert(ints({4, 7, 6, 0, 3, -1, 2}), DType::kInt32));
  EXPECT_ERROR(load(IndexList{0}), kDamaged, "'/value_0' holds 7, outside the range [0, 7)");
  EXPECT_ERROR(load(), kDamaged, "'/value_0' holds -1");
}

TEST_F(BadCluster, AMemberRepeats) {
  put("value_0", ints({4, 4, 6, 0, 3, 5, 2}));
  EXPECT_ERROR(load(), kDamaged, "'/value_0' lists a member twice");
  EXPECT_ERROR(load(IndexList{0}), kDamaged, "'/value_0' lists a member twice");
}

TEST_F(BadCluster, SizesDoNotAddUp) {
  put("__sizes__", ints({1, 2}));
  EXPECT_ERROR(load(), kDamaged, "'/__sizes__' adds up to 3");
}

TEST_F(BadCluster, ADatasetIsMissing) {
  remove("value_0");
  EXPECT_ERROR(load(), kDamaged, "a.h5: '/value_0' is missing");
}

TEST_F(BadCluster, ATypeOrRankIsWrong) {
  put("pointers", floats({0, 7}));
  EXPECT_ERROR(load(), kDamaged, "'/pointers' is float32 [2], and should be integers");
  put("pointers", ints({0, 7}, {1, 2}));
  EXPECT_ERROR(load(), kDamaged, "'/pointers' is uint8 [1, 2]");
  put("pointers", H5T_C_S1, {2}, "ab");
  EXPECT_ERROR(load(), kDamaged, "'/pointers' holds neither plain integers nor IEEE floats");
}

TEST_F(BadCluster, TheFileIsCutShortAndNothingIsPrinted) {
  ::testing::internal::CaptureStderr();
  for (const size_t size : {file_size(file.path) - 1, size_t{600}, size_t{0}}) {
    std::filesystem::resize_file(file.path, size);
    EXPECT_ERROR(load(), kDamaged, "a.h5: not a whole HDF5 file");
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST_F(BadCluster, TheFileIsRewrittenInPlaceWhileItIsOpen) {
  const Container earlier = Container::open(file);
  write_file(folder.path() / "new.h5", tiny_nag());
  folder.write("a.h5", test::read_bytes(folder.path() / "new.h5"));
  // The new opening gets none of the offsets that libhdf5 has cached for the earlier one.
  EXPECT_TRUE(same(Tile::open(file).load(), tiny_nag()));
}

TEST_F(BadCluster, ADatasetWithoutAFillValueWasNeverWritten) {
  const Handle contiguous(H5Pcreate(H5P_DATASET_CREATE));
  const Handle chunked = compressed({4});
  for (const hid_t creation : {*contiguous, *chunked})
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  put("value_0", H5T_STD_U8LE, {7}, nullptr, *contiguous);
  EXPECT_ERROR(load(), kDamaged, "'/value_0' was not written in full");
  put("value_0", H5T_STD_U8LE, {7}, nullptr, *chunked);
  EXPECT_ERROR(load(), kDamaged, "'/value_0' was not written in full");
}

TEST_F(BadCluster, AShapeIsPastTheLimit) {
  put("value_0", H5T_STD_I64LE, {hsize_t{1} << 40}, nullptr, *compressed({1024}));
  EXPECT_ERROR(load(), kLimit, "'/value_0' is int64 [1099511627776], past the limit");
}

TEST_F(BadCluster, ASmallFileClaimsAHugeDataset) {
  put("value_0", H5T_STD_I32LE, {500'000'000}, nullptr, *compressed({1 << 20}));
  EXPECT_ERROR(load(), kLimit, "'/value_0' would bring the data to 2000000005 bytes");
}

TEST_F(BadCluster, ACompressedChunkIsCorrupt) {
  put("value_0", tiny_cluster().columns[0].values, *compressed({7}));
  edit([](hid_t id) {
    const Handle dataset(H5Dopen2(id, "value_0", H5P_DEFAULT));
    const hsize_t offset = 0;
    ASSERT_GE(H5Dwrite_chunk(*dataset, H5P_DEFAULT, 0, &offset, 8, "garbage"), 0);
  });
  EXPECT_ERROR(load(), kDamaged, "'/value_0' cannot be read");
}

TEST_F(BadCluster, AFilterNeedsAPlugin) {
  const Handle creation = compressed({7});
  H5Pset_filter(*creation, 32015, H5Z_FLAG_OPTIONAL, 0, nullptr);
  put("value_0", tiny_cluster().columns[0].values, *creation);
  EXPECT_ERROR(load(), kMismatch, "'/value_0' needs filter 32015");
  unsigned enabled = 1;
  H5PLget_loading_state(&enabled);
  EXPECT_EQ(enabled, 0);
}

TEST_F(BadCluster, ALinkLeadsToAnotherFile) {
  const std::string other = write_other();
  remove("value_0");
  edit([&](hid_t id) {
    H5Lcreate_external(other.c_str(), "/", id, "outside", H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_soft("/outside/value_0", id, "value_0", H5P_DEFAULT, H5P_DEFAULT);
  });
  EXPECT_ERROR(load(), kForbidden, "'/value_0' is a link to another file");
  EXPECT_ERROR(Container::open(file, "outside"), kForbidden, "'/outside' is a link to another");
}

TEST_F(BadCluster, ALinkLeadsToItself) {
  remove("value_0");
  edit([](hid_t id) { H5Lcreate_soft("/value_0", id, "value_0", H5P_DEFAULT, H5P_DEFAULT); });
  EXPECT_ERROR(load(), kDamaged, "'/value_0' cannot be opened");
}

TEST_F(BadCluster, StorageIsExternal) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_external(*creation, write_other().c_str(), 0, 7);
  put("value_0", H5T_STD_U8LE, {7}, nullptr, *creation);
  EXPECT_ERROR(load(), kForbidden, "'/value_0' keeps its data in other files");
}

TEST_F(BadCluster, ADatasetIsVirtual) {
  const hsize_t size = 7;
  const Handle space(H5Screate_simple(1, &size, nullptr));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_virtual(*creation, *space, write_other().c_str(), "value_0", *space);
  put("value_0", H5T_STD_U8LE, {7}, nullptr, *creation);
  EXPECT_ERROR(load(), kForbidden, "'/value_0' keeps its data in other files");
}

class BadNag : public FileTest {
 protected:
  BadNag() { write_file(file.path, tiny_nag()); }

  // Mapped and opened, it must fail in the same words.
  void load(const Index& index = {}) const {
    try {
      MappedTiles(32 << 20).use(file, {}, [&](const Tile& tile) { select(tile, 1, index); });
    } catch (const Error& error) {
      EXPECT_TRUE(test::fails_with([&] { select(Tile::open(file), 1, index); }, error.kind(),
                                   error.what()));
      throw;
    }
    select(Tile::open(file), 1, index);
  }
};

TEST_F(BadNag, AParentIsOutOfRange) {
  put("level_1/super_index", ints({1, 0, 2}));
  EXPECT_ERROR(load(), kDamaged, "'/level_1/super_index' holds 2");
  EXPECT_ERROR(load(IndexList{2}), kDamaged, "'/level_1/super_index' holds 2");
}

TEST_F(BadNag, TwoGroupsOverlapAndAreSelectedInAnyOrder) {
  put("level_1/_cluster_/sub/pointers", ints({0, 3, 2, 6}));
  EXPECT_ERROR(load(IndexList{0, 2}), kDamaged, "sub/pointers' decreases at or before entry 2");
  EXPECT_ERROR(load(IndexList{2, 0}), kDamaged, "sub/pointers' decreases at or before entry 2");
}

TEST_F(BadNag, TheTwoLinksDisagree) {
  put("level_1/super_index", ints({0, 1, 1}));
  EXPECT_ERROR(load(), kDamaged, "'/level_2/_cluster_/sub' disagrees with the super_index");
}

TEST_F(BadNag, SubDoesNotCoverTheLevelBelow) {
  put("level_2/_cluster_/sub/value_0", ints({1, 0, 2, 3}));
  EXPECT_ERROR(load(), kDamaged, "has 4 members, and the level below has 3 nodes");
}

TEST_F(BadNag, AnEdgeLeadsNowhere) {
  put("level_1/edge_index", ints({0, 0, 1, 1, 2, 3}, {2, 3}));
  EXPECT_ERROR(load(), kDamaged, "'/level_1/edge_index' holds 3");
  EXPECT_ERROR(load(IndexList{0}), kDamaged, "'/level_1/edge_index' holds 3");
}

TEST_F(BadNag, AKnownKeyHasTheWrongLength) {
  put("level_1/edge_attr", floats({1, 2}));
  EXPECT_ERROR(load(), kDamaged, "'/level_1/edge_attr' is float32 [2]");
  put("level_0/rgb", ints({1, 2, 3}, {1, 3}));
  EXPECT_ERROR(load(), kDamaged, "one row for each of 6 nodes");
}

TEST_F(BadNag, AHistogramContradictsItsShape) {
  put("level_0/_csr_/y/shape", ints({6, 2}));
  EXPECT_ERROR(load(), kDamaged, "'/level_0/_csr_/y/columns' holds 2");
  put("level_0/_csr_/y/shape", ints({1'000'000'000, 3}));
  EXPECT_ERROR(load(), kLimit, "'/level_0/_csr_/y' would bring the data to");
  put("level_0/_csr_/y/shape", ints({6, -1}));
  EXPECT_ERROR(load(), kLimit, "'/level_0/_csr_/y/shape' says 6 x -1");
}

TEST_F(BadNag, RowsOfNoBytesClaimABillionNodes) {
  put("level_1/pos", H5T_IEEE_F32LE, {1'000'000'000, 0}, nullptr);
  EXPECT_ERROR(load(), kLimit, "'/level_1/pos' would bring the data to");
}

TEST_F(BadNag, ALevelIsMissingOrEmpty) {
  remove("level_2/pos");
  remove("level_2/_cluster_");
  EXPECT_ERROR(load(), kDamaged, "'/level_2' has no pos");
  remove("level_1");
  EXPECT_ERROR(load(), kDamaged, "'/level_1' is missing");
}

TEST_F(BadNag, AKeyThatIsFilteredOutDoesNoHarm) {
  put("level_0/\x1b[0m", H5T_C_S1, {2}, "ab");
  EXPECT_ERROR(load(), kLimit, "the key '\\x1b[0m' is not printable");
  EXPECT_EQ(Tile::open(file, {.keys = {{"pos"}}}).load().level(0).tensors.size(), 1);
}

}  // namespace
}  // namespace sparsefeed::clusters
