// Reads that fail or hang beneath libhdf5. This file replaces pread for the whole test program.

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "clusters/fixtures.h"
#include "clusters/layouts/writer.h"
#include "clusters/operations/synthetic.h"

namespace {

// While this is set, nothing is in the page cache, and each read first calls it. It returns an
// error number, or 0 to let the read go on.
std::function<int()> before_read;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pread(int descriptor, void* out, size_t count, off_t offset) {
  if (const int error = before_read ? before_read() : 0) {
    errno = error;
    return -1;
  }
  return ::syscall(SYS_pread64, descriptor, out, count, offset);
}

extern "C" ssize_t preadv2(int descriptor, const iovec* out, int count, off_t offset, int flags) {
  if (!before_read) return ::syscall(SYS_preadv2, descriptor, out, count, offset, 0L, flags);
  errno = EAGAIN;
  return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace sparsefeed::clusters {
namespace {

class SlowDisk : public FileTest {
 protected:
  // Its metadata lies all over the file, and one dataset can only be read by the library.
  SlowDisk() {
    write_file(file.path, whole);
    put("level_0/pos", whole.level(0).tensors.at("pos"), *compressed({1000, 3}));
    write_file(other.path, tiny_nag());
  }
  ~SlowDisk() override { before_read = nullptr; }

  // The reads that libhdf5 asks for: those of opening, and those of the chunks.
  Array read_pos() const {
    return Tile::open(file, {.high = 0, .keys = {{"pos"}}}).load().level(0).tensors.at("pos");
  }

  bool is_right(const Array& pos) const {
    return std::ranges::equal(pos.bytes(), whole.level(0).tensors.at("pos").bytes());
  }

  int count_reads() const {
    int count = 0;
    before_read = [&] {
      ++count;
      return 0;
    };
    read_pos();
    before_read = nullptr;
    return count;
  }

  // Makes every read of `file` last until the library has opened another file.
  void hang_until_another_file_opens() const {
    before_read = [this] {
      thread_local bool is_other_file = false;
      if (std::exchange(is_other_file, true)) return 0;
      EXPECT_EQ(Tile::open(other).node_count(0), 6);
      is_other_file = false;
      return 0;
    };
  }

  const Nag whole = synthetic_tile({.node_counts = {12'000, 300, 10}});
  const FileLocation other{"b.h5", folder.path() / "b.h5"};
};

TEST_F(SlowDisk, OneFailureAtAnyReadIsHarmless) {
  const int reads = count_reads();
  ASSERT_GT(reads, 4);
  for (int failing = 0; failing < reads; ++failing) {
    before_read = [failing, next = 0]() mutable { return next++ == failing ? EIO : 0; };
    EXPECT_TRUE(is_right(read_pos())) << failing;
  }
}

TEST_F(SlowDisk, ALastingFailureIsAnIoErrorAndNotDamage) {
  const int reads = count_reads();
  for (const int failing : {1, reads / 2, reads - 1}) {
    before_read = [failing, next = 0]() mutable { return next++ >= failing ? EIO : 0; };
    EXPECT_ERROR(read_pos(), kIo, "a.h5: cannot read at byte");
  }
}

TEST_F(SlowDisk, AnOpenTileRecoversFromAFailure) {
  const Tile tile = Tile::open(file, {.high = 0, .keys = {{"pos"}}});
  before_read = [] { return EIO; };
  EXPECT_ERROR(tile.load(), kIo, "Input/output error");
  before_read = nullptr;
  EXPECT_TRUE(is_right(tile.load().level(0).tensors.at("pos")));
}

TEST_F(SlowDisk, NoReadKeepsTheLibraryFromOtherFiles) {
  hang_until_another_file_opens();
  EXPECT_TRUE(same(Tile::open(file).load(), whole));
}

TEST_F(SlowDisk, ADatasetThatIsOpenedAnewMayNotHaveMovedToAnotherFile) {
  // The top level lies past the start of the file, which the reader keeps.
  put("level_2/pos", whole.level(2).tensors.at("pos"), *compressed({5, 3}));
  const Tile tile = Tile::open(file, {.low = 2, .keys = {{"pos"}}});
  before_read = [] { return EIO; };
  EXPECT_ERROR(tile.load(), kIo, "Input/output error");
  before_read = nullptr;
  const uint64_t size = file_size(file.path);
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_external(*creation, other.path.c_str(), 0, H5F_UNLIMITED);
  put("level_2/pos", H5T_IEEE_F32LE, {10, 3}, nullptr, *creation);
  ASSERT_LE(file_size(file.path), size);
  EXPECT_ERROR(tile.load(), kMismatch, "a.h5: the file changed");
}

}  // namespace
}  // namespace sparsefeed::clusters
