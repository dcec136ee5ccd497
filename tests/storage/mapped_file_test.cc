#include "storage/mapped_file.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "support/errors.h"
#include "support/files.h"

namespace sparsefeed {
namespace {

using Fetch = MappedFile::Fetch;

constexpr size_t kSize = size_t{1} << 20;

class Mapping : public ::testing::Test {
 protected:
  static uint8_t last_byte(const MappedFile& file, Fetch fetch) {
    volatile uint8_t byte = 0;
    file.read(fetch, [&](const uint8_t* start) { byte = start[kSize - 1]; });
    return byte;
  }

  test::TempFolder folder;
  FileLocation location{"a", folder.write("a", test::Bytes(kSize, 7))};
};

TEST_F(Mapping, OutlastsItsDescriptorAndItsName) {
  const auto file = MappedFile::map(DiskFile(location));
  std::filesystem::remove(location.path);
  EXPECT_EQ(last_byte(*file, Fetch::kAhead), 7);
  EXPECT_EQ(last_byte(*file, Fetch::kOnlyThatPage), 7);
}

TEST_F(Mapping, AFileThatShrinksIsAnErrorFromThenOn) {
  const auto file = MappedFile::map(DiskFile(location));
  ASSERT_EQ(last_byte(*file, Fetch::kAhead), 7);
  std::filesystem::resize_file(location.path, 4);
  EXPECT_ERROR(last_byte(*file, Fetch::kAhead), kIo, "a: the file shrank");
  EXPECT_ERROR(last_byte(*file, Fetch::kOnlyThatPage), kIo, "a: the file shrank");
  std::filesystem::resize_file(location.path, kSize);
  EXPECT_ERROR(last_byte(*file, Fetch::kAhead), kIo, "a: the file shrank");
}

TEST_F(Mapping, AFaultElsewhereStillEndsTheProcess) {
  const auto file = MappedFile::map(DiskFile(location));
  const DiskFile other({"b", folder.write("b", test::Bytes(kSize))});
  void* const unguarded = ::mmap(nullptr, kSize, PROT_READ, MAP_SHARED, other.descriptor(), 0);
  std::filesystem::resize_file(folder.path() / "b", 0);
  const auto touch = [&](const uint8_t* /*start*/) {
    const uint8_t byte = *static_cast<volatile uint8_t*>(unguarded);
    std::ignore = byte;
  };
  EXPECT_DEATH(file->read(Fetch::kAhead, touch), "");
  ::munmap(unguarded, kSize);
}

TEST(MappedFile, OnlyOrdinaryLocalFilesystemsSuit) {
  EXPECT_FALSE(MappedFile::suits(DiskFile({"status", "/proc/self/status"})));
}

}  // namespace
}  // namespace sparsefeed
