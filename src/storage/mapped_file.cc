#include "storage/mapped_file.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.h"

namespace sparsefeed {
namespace {

constexpr uint32_t kZfsMagic = 0x2fc12fc1;
constexpr auto kLocalFilesystems = std::to_array<uint32_t>(
    {BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC,
     TMPFS_MAGIC, XFS_SUPER_MAGIC, kZfsMagic});

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kPageTableEntryBytes = 8;

// Atomic, so that the compiler keeps its stores on either side of the reads that may fault.
thread_local std::atomic<const MappedFile*> visited = nullptr;
struct sigaction earlier_action;

void* map_whole(const DiskFile& file) {
  return ::mmap(nullptr, file.size(), PROT_READ, MAP_SHARED, file.descriptor(), 0);
}

void pass_on(int signal, siginfo_t* info, void* context) {
  if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else if (earlier_action.sa_handler != SIG_DFL && earlier_action.sa_handler != SIG_IGN) {
    earlier_action.sa_handler(signal);
  } else {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

bool MappedFile::suits(const DiskFile& file) {
  const IoWatch::Scope watched(file.name());
  struct statfs status{};
  return ::fstatfs(file.descriptor(), &status) == 0 &&
         std::ranges::count(kLocalFilesystems, static_cast<uint32_t>(status.f_type)) != 0;
}

std::shared_ptr<const MappedFile> MappedFile::map(const DiskFile& file) {
  static const bool is_guarded = [] {
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    return ::sigaction(SIGBUS, &action, &earlier_action) == 0;
  }();
  if (!is_guarded) return nullptr;
  std::shared_ptr<const MappedFile> mapped(new MappedFile(file));
  if (mapped->ahead_ == MAP_FAILED || mapped->page_by_page_ == MAP_FAILED) return nullptr;
  ::madvise(mapped->page_by_page_, file.size(), MADV_RANDOM);  // only a hint, so failing is fine
  return mapped;
}

MappedFile::MappedFile(const DiskFile& file)
    : name_(file.name()),
      stamp_(file.stamp()),
      ahead_(map_whole(file)),
      page_by_page_(map_whole(file)) {}

MappedFile::~MappedFile() {
  for (void* start : {ahead_, page_by_page_}) {
    if (start != MAP_FAILED) ::munmap(start, stamp_.size);
  }
}

uint64_t MappedFile::overhead() const {
  return 2 * (stamp_.size / kPageBytes * kPageTableEntryBytes + kPageBytes);
}

MappedFile::Visit::Visit(const MappedFile& file) : watched_(file.name_) { visited = &file; }
MappedFile::Visit::~Visit() { visited = nullptr; }

void MappedFile::on_bus_error(int signal, siginfo_t* info, void* context) {
  const int interrupted_errno = errno;
  const MappedFile* const file = visited;
  const bool is_fault = info->si_code > 0;  // and not sent by kill
  if (!is_fault || file == nullptr || !file->replace_with_zeros(info->si_addr))
    pass_on(signal, info, context);
  errno = interrupted_errno;
}

bool MappedFile::replace_with_zeros(const void* fault) const {
  for (void* start : {ahead_, page_by_page_}) {
    if (reinterpret_cast<uintptr_t>(fault) - reinterpret_cast<uintptr_t>(start) >= stamp_.size)
      continue;
    is_broken_ = true;  // first, so that any thread that has read a zero also sees this
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    return ::mmap(start, stamp_.size, PROT_READ, kFlags, -1, 0) != MAP_FAILED;
  }
  return false;
}

void MappedFile::throw_if_broken() const {
  if (is_broken_) fail(ErrorKind::kIo, "{}: the file shrank, or its disk failed", name_);
}

}  // namespace sparsefeed
