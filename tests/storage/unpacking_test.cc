#include "storage/unpacking.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/memory_storage.h"
#include "support/packing.h"

namespace sparsefeed {
namespace {

using test::Bytes;
using ::testing::IsEmpty;

constexpr uint64_t kMiB = 1 << 20;

class Unpackings : public ::testing::Test {
 protected:
  Unpackings() { storage.put("a.zst", test::zstd_of(contents)); }

  std::shared_ptr<const UnpackedCopy> unpack(const ListedFile& file) {
    Unpacking unpacking(file, wrapping_of(file), room);
    while (unpacking.advance() != WorkState::kDone) {
    }
    return unpacking.result();
  }

  static Wrapping wrapping_of(const ListedFile& file) {
    const std::optional<Wrapping> wrapping = Wrapping::of(*file.open());
    if (!wrapping) throw std::logic_error("it is not wrapped");
    return *wrapping;
  }

  const Bytes contents = test::random_bytes(1, 3 * kMiB);
  test::MemoryStorage storage;
  test::TempFolder folder;
  DiskCache disk{{folder.path() / "cache", 8 * kMiB}};
  Unpacking::Room room{.disk = disk, .memory_bytes = 0, .window_bytes = 64 * kMiB};
};

TEST_F(Unpackings, SmallContentsNeedNoDiskWhileThereIsMemory) {
  room.memory_bytes = 4 * kMiB;
  const auto first = unpack(storage.listed("a.zst"));
  EXPECT_TRUE(first->bytes == contents);
  EXPECT_FALSE(std::filesystem::exists(disk.path()));

  const auto second = unpack(storage.listed("a.zst"));
  EXPECT_THAT(second->bytes, IsEmpty());
  EXPECT_TRUE(test::contents_of(*second->open("a")) == contents);
  EXPECT_EQ(room.memory_bytes, kMiB);
}

TEST_F(Unpackings, AFileIsUnpackedOnceAndAgainWhenItHasChanged) {
  unpack(storage.listed("a.zst"));
  const uint64_t before = storage.bytes_read();
  EXPECT_EQ(unpack(storage.listed("a.zst"))->size(), contents.size());
  EXPECT_LT(storage.bytes_read() - before, kMiB);

  Bytes edited = contents;
  edited[kMiB] ^= 1;
  storage.put("a.zst", test::zstd_of(edited));
  EXPECT_TRUE(test::contents_of(*unpack(storage.listed("a.zst"))->open("a")) == edited);
}

TEST_F(Unpackings, ASecondOneWaitsForTheFirstAndTakesOverIfThatGivesUp) {
  const ListedFile file = storage.listed("a.zst");
  auto first = disk.begin(DiskCache::name_for(file, "unpacked"), "a");
  Unpacking second(file, wrapping_of(file), room);
  EXPECT_EQ(second.advance(), WorkState::kUnfinished);
  EXPECT_EQ(second.advance(), WorkState::kWaiting);
  first.reset();
  while (second.advance() != WorkState::kDone) {
  }
  EXPECT_TRUE(test::contents_of(*second.result()->open("a")) == contents);
}

TEST_F(Unpackings, AFailedReadLeavesNothingInTheCache) {
  const ListedFile file = storage.listed("a.zst");
  storage.fail_reads("a.zst", 5 * kMiB / 2);
  EXPECT_ERROR(unpack(file), kIo, "a.zst: cannot read");
  EXPECT_THAT(disk.list(), IsEmpty());
  storage.heal("a.zst");
  EXPECT_EQ(unpack(file)->size(), contents.size());
}

TEST_F(Unpackings, AFileThatIsCutShortLeavesNothingInTheCache) {
  Bytes packed = test::zstd_of(contents);
  packed.resize(packed.size() - 100);
  storage.put("a.zst", packed);
  EXPECT_ERROR(unpack(storage.listed("a.zst")), kDamaged, "the zstd data breaks off");
  EXPECT_THAT(disk.list(), IsEmpty());
}

TEST_F(Unpackings, AFileThatUnpacksWithoutEndStopsAtTheSizeOfTheCache) {
  const auto in_use = unpack(storage.listed("a.zst"));
  storage.put("bomb.zst", test::repeated(test::zstd_of(Bytes(kMiB)), 10'000));
  EXPECT_ERROR(unpack(storage.listed("bomb.zst")), kLimit, "which may hold 8.0 MiB");
  EXPECT_EQ(disk.list().size(), 1);
  EXPECT_TRUE(test::contents_of(*in_use->open("a")) == contents);
}

TEST_F(Unpackings, AWindowThatTheBudgetCannotHoldIsRefused) {
  room.window_bytes = 100 << 10;
  EXPECT_ERROR(unpack(storage.listed("a.zst")), kLimit, "raise --memory, or unpack it beforehand");
}

}  // namespace
}  // namespace sparsefeed
