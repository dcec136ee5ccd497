#include "storage/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/io_watch.h"

namespace sparsefeed {
namespace {

constexpr int kReadAttempts = 4;
constexpr std::chrono::milliseconds kFirstRetryDelay{50};

// As open(2) for an absolute path, but with no symlink anywhere on the way.
int open_without_links(const std::filesystem::path& path, int file_flags) {
  int descriptor = AT_FDCWD;
  for (auto part = path.begin(); part != path.end() && descriptor != -1; ++part) {
    const int flags = std::next(part) == path.end() ? file_flags : O_PATH | O_DIRECTORY | O_CLOEXEC;
    const int folder =
        std::exchange(descriptor, ::openat(descriptor, part->c_str(), flags | O_NOFOLLOW));
    const int error = errno;
    if (folder != AT_FDCWD) ::close(folder);
    errno = error;
  }
  return descriptor;
}

void wait_after(int failures) {
  std::this_thread::sleep_for(kFirstRetryDelay * (1 << (failures - 1)));
}

// As open(2), but it outlasts what a network filesystem reports in passing.
int open_to_read(const FileLocation& location) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
  for (int failures = 0;;) {
    const int descriptor = location.is_confined ? open_without_links(location.path, flags)
                                                : ::open(location.path.c_str(), flags);
    if (descriptor >= 0) return descriptor;
    if (errno == EINTR) continue;
    if (errno == EWOULDBLOCK && (flags & O_NONBLOCK) != 0) {
      flags &= ~O_NONBLOCK;  // it is a regular file under another's lease, which is worth the wait
    } else if ((errno == ESTALE || errno == EIO) && ++failures < kReadAttempts) {
      wait_after(failures);
    } else {
      return -1;
    }
  }
}

[[noreturn]] void fail_copy_gone(const std::string& name) {
  fail(ErrorKind::kUnavailable,
       "{}: its copy in the disk cache was deleted; it is fetched again when the stream is resumed",
       name);
}

}  // namespace

void fail_changed(const std::string& name) {
  fail(ErrorKind::kMismatch, "{}: the file changed while it was being read (still being written?)",
       name);
}

void BorrowedFile::read(uint64_t offset, std::span<uint8_t> out) const {
  if (offset > size() || out.size() > size() - offset) {
    fail(ErrorKind::kInternal, "{}: a read at byte {} runs past the end", name_, offset);
  }
  std::ranges::copy(bytes_.subspan(offset, out.size()), out.begin());
}

DiskFile::DiskFile(const FileLocation& location) : name_(location.name) {
  const IoWatch::Scope watched(name_);
  descriptor_ = open_to_read(location);
  if (descriptor_ < 0 && errno == ELOOP && location.is_confined) fail_changed(name_);
  if (descriptor_ < 0 && errno == ENOENT && location.fetched) fail_copy_gone(name_);
  if (descriptor_ < 0) fail_errno(errno, name_, "cannot open");
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail(ErrorKind::kInvalidArgument, "{}: {}", name_,
         S_ISDIR(status.st_mode) ? "is a folder; name the files in it, as in FOLDER/*"
                                 : "is not a regular file");
  }
  stamp_ = {.inode = status.st_ino,
            .size = static_cast<uint64_t>(status.st_size),
            .modified_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
  if (!location.fetched) return;
  if (stamp_.size < location.fetched->stamp().size) {
    ::close(descriptor_);
    fail_copy_gone(name_);
  }
  stamp_ = location.fetched->stamp();
}

DiskFile::~DiskFile() { ::close(descriptor_); }

void DiskFile::read(uint64_t offset, std::span<uint8_t> out) const {
  const IoWatch::Scope watched(name_);
  int failures = 0;
  while (!out.empty()) {
    const ssize_t count = ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count == 0) fail_changed(name_);
    if (count > 0) {
      offset += count;
      out = out.subspan(count);
    } else if (const int error = errno; error != EINTR) {
      if (++failures == kReadAttempts) {
        fail_errno(error, name_, fmt::format("cannot read at byte {}", offset));
      }
      wait_after(failures);
    }
  }
}

uint64_t file_id(const File& file) {
  const uint64_t edge = std::min(file.size(), kIdentifyingBytes);
  std::vector<uint8_t> bytes(2 * edge);
  file.read(0, std::span(bytes).first(edge));
  file.read(file.size() - edge, std::span(bytes).last(edge));
  return XXH64(bytes.data(), bytes.size(), file.size());
}

}  // namespace sparsefeed
