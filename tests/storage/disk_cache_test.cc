// Two DiskCache objects on one folder lock each other out as two processes do.

#include "storage/disk_cache.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "support/errors.h"
#include "support/packing.h"

namespace sparsefeed {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

constexpr uint64_t kKiB = 1024;
constexpr const char* kA = "a.0123456789abcdef.unpacked";
constexpr const char* kB = "b.0123456789abcdef.unpacked";
constexpr const char* kC = "c.0123456789abcdef.unpacked";
constexpr const char* kD = "d.0123456789abcdef.unpacked";

class DiskCaches : public ::testing::Test {
 protected:
  static std::shared_ptr<const DiskCache::Entry> store(DiskCache& into, const std::string& name,
                                                       uint64_t size = 30 * kKiB) {
    const auto writer = into.begin(name, "the file " + name);
    writer->reserve(size);
    writer->append(test::random_bytes(name[0], size));
    return writer->commit();
  }

  static std::vector<std::string> names_in(DiskCache& listed) {
    std::vector<std::string> names;
    for (const CacheFolder::Item& item : listed.list()) names.push_back(item.name);
    return names;
  }

  test::TempFolder folder;
  DiskCache::Options options{folder.path() / "a/cache", 100 * kKiB};
  DiskCache cache{options};
  DiskCache other{options};
};

TEST_F(DiskCaches, TheFolderIsMadeOnFirstNeedAndIsPrivate) {
  EXPECT_EQ(cache.find(kA), nullptr);
  cache.clear();
  EXPECT_THAT(cache.list(), IsEmpty());
  EXPECT_FALSE(fs::exists(options.folder));
  store(cache, kA);
  EXPECT_EQ(fs::status(cache.path()).permissions(), fs::perms::owner_all);
}

TEST_F(DiskCaches, AnEntryHasOneWriterAndIsSeenOnlyWhenWhole) {
  auto writer = cache.begin(kA, "a");
  writer->reserve(5);
  writer->append(test::random_bytes(1, 5));
  EXPECT_EQ(other.begin(kA, "a"), nullptr);
  EXPECT_EQ(other.find(kA), nullptr);
  writer->commit();
  EXPECT_EQ(other.begin(kA, "a"), nullptr);
  EXPECT_EQ(test::contents_of(*other.find(kA)->open("a")), test::random_bytes(1, 5));
}

TEST_F(DiskCaches, AnAbandonedEntryLeavesNothing) {
  cache.begin(kA, "a")->reserve(90 * kKiB);
  EXPECT_THAT(cache.list(), IsEmpty());
  EXPECT_NE(store(other, kA, 90 * kKiB), nullptr);
}

TEST_F(DiskCaches, WhatAKilledWriterLeftIsRemoved) {
  store(cache, kA);
  const fs::path left =
      folder.write(fmt::format("a/cache/v1/{}.partial", kB), test::Bytes(60 * kKiB));
  EXPECT_THAT(names_in(other), ElementsAre(kA));
  EXPECT_FALSE(fs::exists(left));
}

TEST_F(DiskCaches, TheLeastRecentlyUsedGoesFirst) {
  for (const char* name : {kA, kB, kC}) store(cache, name);
  cache.list();
  const std::array<timespec, 2> long_ago = {{{.tv_sec = 1}, {.tv_nsec = UTIME_OMIT}}};
  ASSERT_EQ(::utimensat(AT_FDCWD, (cache.path() / kB).c_str(), long_ago.data(), 0), 0);
  store(cache, kD);
  EXPECT_THAT(names_in(cache), UnorderedElementsAre(kA, kC, kD));
}

TEST_F(DiskCaches, WhatAnyProcessUsesIsNeitherEvictedNorCleared) {
  const auto used = store(other, kA, 60 * kKiB);
  store(cache, kB);
  EXPECT_ERROR(store(cache, kC, 50 * kKiB), kLimit,
               "which may hold 100.0 KiB, and other files in use take 60.0 KiB");
  EXPECT_THAT(names_in(cache), UnorderedElementsAre(kA, kB));
  cache.clear();
  EXPECT_THAT(names_in(cache), ElementsAre(kA));
  EXPECT_EQ(test::contents_of(*used->open("a")), test::random_bytes('a', 60 * kKiB));
}

TEST_F(DiskCaches, AnEntryThatWasCutIsDropped) {
  store(cache, kA);
  cache.flush();
  fs::permissions(cache.path() / kA, fs::perms::owner_all);
  fs::resize_file(cache.path() / kA, 20 * kKiB);
  EXPECT_EQ(other.find(kA), nullptr);
  EXPECT_EQ(store(other, kA)->size(), 30 * kKiB);
}

TEST_F(DiskCaches, OnlyAnEntryThatHasReachedTheDiskOutlivesARestart) {
  store(cache, kA);
  store(cache, kB);
  cache.flush();
  fs::permissions(cache.path() / kB, fs::perms::owner_write, fs::perm_options::add);
  for (const char* name : {kA, kB})
    fs::last_write_time(cache.path() / name, fs::file_time_type::clock::now() - 24h * 365 * 20);
  EXPECT_NE(other.find(kA), nullptr);
  EXPECT_EQ(other.find(kB), nullptr);
}

TEST_F(DiskCaches, DeletingTheFolderIsToldAndItIsMadeAgain) {
  const auto entry = store(cache, kA);
  const auto writer = cache.begin(kB, "the file b");
  cache.flush();
  fs::remove_all(options.folder);
  EXPECT_ERROR(entry->open("the file a"), kUnavailable, "the file a: its copy in the disk cache");
  EXPECT_ERROR(writer->commit(), kUnavailable, "the file b: its copy in the disk cache");
  EXPECT_EQ(cache.losses(), 2);
  EXPECT_EQ(store(cache, kA)->size(), 30 * kKiB);
}

TEST_F(DiskCaches, AFolderThatCannotBeUsedIsNamed) {
  DiskCache under_a_file({folder.write("file") / "cache"});
  EXPECT_ERROR(store(under_a_file, kA), kIo, "file/cache: Not a directory; choose another folder");

  fs::create_directories(options.folder);
  fs::create_directory_symlink(folder.path(), cache.path());
  EXPECT_ERROR(store(cache, kA), kForbidden, "is not this user's own folder");
}

}  // namespace
}  // namespace sparsefeed
