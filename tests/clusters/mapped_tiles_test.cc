#include "clusters/operations/mapped_tiles.h"

#include <fstream>
#include <thread>

#include "base/random.h"
#include "clusters/arrays/numbers.h"
#include "clusters/fixtures.h"
#include "clusters/layouts/writer.h"
#include "clusters/operations/batch.h"
#include "clusters/operations/sampling.h"
#include "clusters/operations/synthetic.h"
#include "storage/mapped_file.h"

namespace sparsefeed::clusters {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
namespace fs = std::filesystem;

class Mappings : public FileTest {
 protected:
  void SetUp() override {
    write_file(file.path, whole);
    if (!MappedFile::suits(DiskFile(file))) GTEST_SKIP() << "the temporary folder is not local";
  }

  size_t kept() const { return tiles->release(Clock::time_point::min()); }

  Nag select_mapped(const Index& index = Slice{.step = 3}, const LoadOptions& options = {}) const {
    Nag nag;
    tiles->use(file, options, [&](const Tile& tile) { nag = select(tile, 1, index); });
    return nag;
  }

  // A file that has only just been written is not kept.
  void use_until_kept() const {
    for (const auto deadline = Clock::now() + 30s; kept() == 0; std::this_thread::yield()) {
      ASSERT_LT(Clock::now(), deadline);
      select_mapped();
    }
  }

  std::unique_ptr<MappedTiles> tiles = std::make_unique<MappedTiles>(32 << 20);
  // Enough edges for several blocks, and enough points for few rows to count as sparse.
  const Nag whole = synthetic_tile({.node_counts = {60'000, 1'500, 40}, .instances = true});
  const Nag expected = select(Tile(whole), 1, Slice{.step = 3});
};

TEST_F(Mappings, GiveWhatTheOpenedFileGives) {
  const Tile opened = Tile::open(file);
  const SampleOptions sampling{.node_size = true,
                               .points = SampleOptions::Points{},
                               .crops = SampleOptions::Crops{.radius = 2},
                               .drop_fraction = 0.1};
  tiles->use(file, {}, [&](const Tile& mapped) {
    EXPECT_TRUE(same(mapped.load(), whole));
    for (uint64_t seed = 0; seed < 12; ++seed) {
      const auto level = static_cast<int>(seed % 3);
      const size_t count = opened.node_count(level);
      const Permutation order(count, seed);
      IndexList list(1 + (count >> (seed / 3 * 4)) / 2);
      for (size_t i = 0; i < list.size(); ++i) list[i] = static_cast<int64_t>(order[i]);
      EXPECT_TRUE(same(select(mapped, level, list), select(opened, level, list))) << seed;

      const Sample first = sample({&mapped, 1}, sampling, seed);
      const Sample second = sample({&opened, 1}, sampling, seed);
      EXPECT_TRUE(same(batch(first.elements), batch(second.elements))) << seed;
    }
  });
}

TEST_F(Mappings, AResultDoesNotChangeWithItsFile) {
  Nag loaded;
  tiles->use(file, {}, [&](const Tile& tile) { loaded = tile.load(); });
  fs::resize_file(file.path, 0);
  EXPECT_TRUE(same(loaded, whole));
}

TEST_F(Mappings, EdgesThatChangeAfterTheirFirstCheckAreCheckedAgain) {
  tiles->use(file, {}, [&](const Tile& tile) {
    EXPECT_TRUE(same(select(tile, 1, Slice{.step = 3}), expected));
    const Array edges = narrowed(whole.level(1).tensors.at("edge_index"));
    const test::Bytes bytes = test::read_bytes(file.path);
    const auto found = std::ranges::search(bytes, edges.bytes());
    ASSERT_FALSE(found.empty());
    std::fstream(file.path).seekp(found.begin() - bytes.begin()) << std::string(found.size(), 'z');
    EXPECT_ERROR(select(tile, 1, Slice{.step = 3}), kDamaged, "edge_index' holds");
  });
}

TEST_F(Mappings, AreKeptPerFileAndOptionsUntilIdleOrOverTheLimit) {
  use_until_kept();
  EXPECT_TRUE(same(select_mapped(), expected));
  EXPECT_EQ(kept(), 1);

  const auto between = Clock::now();
  EXPECT_EQ(select_mapped(IndexList{0}, {.low = 1}).first_level, 1);
  EXPECT_EQ(kept(), 2);
  EXPECT_EQ(tiles->release(between), 1);

  tiles = std::make_unique<MappedTiles>(1'000);
  EXPECT_TRUE(same(select_mapped(), expected));
  EXPECT_EQ(kept(), 0);
}

TEST_F(Mappings, ARewriteIsSeenThoughItKeepsTheSizeAndTheDate) {
  use_until_kept();
  const DiskFile::Stamp stamp = DiskFile(file).stamp();
  const auto modified = fs::last_write_time(file.path);
  const test::Bytes bytes = test::read_bytes(file.path);
  std::string text(bytes.begin(), bytes.end());
  text.replace(text.find("linearity"), 9, "linearitz");
  std::ofstream(file.path, std::ios::binary) << text;
  fs::last_write_time(file.path, modified);
  ASSERT_EQ(DiskFile(file).stamp(), stamp);
  EXPECT_TRUE(select_mapped().level(0).tensors.contains("linearitz"));
}

TEST_F(Mappings, AfterAFaultTheFileIsReadTheOtherWay) {
  int uses = 0;
  Nag nag;
  tiles->use(file, {}, [&](const Tile& tile) {
    if (++uses > 1) {
      nag = select(tile, 1, Slice{.step = 3});
      return;
    }
    fs::resize_file(file.path, 0);
    try {
      select(tile, 1, Slice{.step = 3});
    } catch (const Error&) {
      write_file(file.path, whole);
      throw;
    }
  });
  EXPECT_EQ(uses, 2);
  EXPECT_TRUE(same(nag, expected));
}

TEST_F(Mappings, ATileThatNeedsTheLibraryIsReadAndNotKept) {
  use_until_kept();
  put("level_0/rgb", whole.level(0).tensors.at("rgb"), *compressed({128, 3}));
  EXPECT_TRUE(same(select_mapped(), expected));
  EXPECT_EQ(kept(), 0);
}

}  // namespace
}  // namespace sparsefeed::clusters
