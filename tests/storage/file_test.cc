#include "storage/file.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "storage/roots.h"
#include "support/errors.h"
#include "support/files.h"

namespace sparsefeed {
namespace {

TEST(DiskFile, AFileThatShrinksIsAnErrorNotAShortRead) {
  const test::TempFolder folder;
  const FileLocation location{"a", folder.write("a", "0123456789")};
  const DiskFile file(location);
  std::filesystem::resize_file(location.path, 4);

  test::Bytes bytes(8);
  EXPECT_ERROR(file.read(0, bytes), kMismatch, "a: the file changed");
  EXPECT_ERROR((ListedFile{&local_files(), location, file.stamp()}).open(), kMismatch,
               "a: the file changed");
}

TEST(DiskFile, OnlyRegularFilesOpen) {
  const test::TempFolder folder;
  ASSERT_EQ(::mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  EXPECT_ERROR(DiskFile({"p", folder.path() / "pipe"}), kInvalidArgument, "not a regular file");
  EXPECT_ERROR(DiskFile({"d", folder.path()}), kInvalidArgument, "d: is a folder");
  EXPECT_ERROR(DiskFile({"m", folder.path() / "missing"}), kNotFound, "m: cannot open");
}

TEST(FileId, DependsOnTheSizeAndBothEndsAlone) {
  const auto id_with_change_at = [](size_t size, size_t offset) {
    test::Bytes bytes(size);
    bytes[offset] = 1;
    return file_id(test::MemoryFile(bytes));
  };
  const uint64_t id = id_with_change_at(200'000, 65'536);
  EXPECT_EQ(id, id_with_change_at(200'000, 200'000 - 65'537));
  EXPECT_NE(id, id_with_change_at(200'000, 65'535));
  EXPECT_NE(id, id_with_change_at(200'000, 200'000 - 65'536));
  EXPECT_NE(id, id_with_change_at(200'001, 65'536));
}

}  // namespace
}  // namespace sparsefeed
