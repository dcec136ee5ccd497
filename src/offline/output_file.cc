#include "offline/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "offline/paths.h"

namespace sparsefeed::offline {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& path, uint64_t keep, std::string name)
    : name_(name.empty() ? path.string() : std::move(name)),
      is_standard_output_(path == kStandardStream),
      descriptor_(is_standard_output_
                      ? ::dup(STDOUT_FILENO)
                      : ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)),
      size_(keep) {
  if (descriptor_ < 0) fail_errno(errno, name_, "cannot create");
  if (is_standard_output_) return;
  const off_t found = ::lseek(descriptor_, 0, SEEK_END);
  const bool whole = found >= static_cast<off_t>(keep);
  if (whole && ::ftruncate(descriptor_, static_cast<off_t>(keep)) == 0) return;
  const int error = errno;
  ::close(descriptor_);
  if (whole) fail_errno(error, name_, "cannot write");
  fail(ErrorKind::kDamaged, "{}: {} bytes were written, but {} are there; start over with --force",
       name_, keep, found);
}

OutputFile::~OutputFile() { ::close(descriptor_); }

void OutputFile::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = is_standard_output_ ? ::write(descriptor_, bytes.data(), bytes.size())
                                              : ::pwrite(descriptor_, bytes.data(), bytes.size(),
                                                         static_cast<off_t>(size_));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_errno(count == 0 ? ENOSPC : errno, name_, "cannot write");
    size_ += count;
    bytes = bytes.subspan(count);
  }
}

void OutputFile::read(uint64_t offset, std::span<std::byte> out) const {
  for (size_t done = 0; done < out.size();) {
    const ssize_t count =
        ::pread(descriptor_, &out[done], out.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_errno(count == 0 ? ENODATA : errno, name_, "cannot read");
    done += count;
  }
}

void OutputFile::sync() {
  if (!is_standard_output_ && ::fsync(descriptor_) != 0) fail_errno(errno, name_, "cannot write");
}

void OutputFile::discard(uint64_t offset, uint64_t count) {
  ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(count));
}

void publish(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0)
    fail_errno(errno, to.string(), "cannot put it in place");
  sync_folder(to.parent_path());
}

void publish_text(const fs::path& path, std::string_view text) {
  const fs::path partial = hidden_beside(path, "partial");
  OutputFile file(partial, 0, path.string());
  file.append(std::as_bytes(std::span(text)));
  file.sync();
  publish(partial, path);
}

}  // namespace sparsefeed::offline
