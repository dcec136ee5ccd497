#include "clusters/hdf5/open_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "clusters/arrays/limits.h"

namespace sparsefeed::clusters {
namespace {

// libhdf5 shares its metadata among all handles on one file, so while any is left from before a
// rewrite, a new one would get the old offsets.
void check_not_rewritten(hid_t file, const struct stat& status, const DiskFile& disk) {
  struct Opened {
    hid_t file;
    dev_t device;
    DiskFile::Stamp stamp;
  };
  static std::vector<Opened> opened;  // the library lock guards it
  std::erase_if(opened, [](const Opened& other) { return H5Iis_valid(other.file) <= 0; });
  for (const auto& [other, device, stamp] : opened) {
    if (device == status.st_dev && stamp.inode == disk.stamp().inode && stamp != disk.stamp()) {
      fail(ErrorKind::kMismatch, "{}: the file changed while it was open (still being written?)",
           disk.name());
    }
  }
  opened.push_back({file, status.st_dev, disk.stamp()});
}

Handle open_in_library(const FileLocation& location, const DiskFile& disk) {
  // A filesystem that hangs should catch this thread here, and not once it holds the lock.
  std::array<uint8_t, 4096> start{};
  disk.read(0, std::span(start).first(std::min<uint64_t>(start.size(), disk.size())));

  const LibraryLock lock(disk.name());
  const Handle access = unlocked_access();
  Handle file(H5Fopen(location.path.c_str(), H5F_ACC_RDONLY, *access));
  if (!file) {
    fail(ErrorKind::kDamaged, "{}: not a whole HDF5 file (an interrupted write?): {}",
         location.name, library_error());
  }
  // Offsets that libhdf5 found in one file must not be read from another.
  void* descriptor = nullptr;
  struct stat status{};
  if (H5Fget_vfd_handle(*file, *access, &descriptor) < 0 ||
      ::fstat(*static_cast<int*>(descriptor), &status) != 0 ||
      status.st_ino != disk.stamp().inode) {
    fail(ErrorKind::kMismatch, "{}: the file was replaced while it was being opened",
         location.name);
  }
  check_not_rewritten(*file, status, disk);
  return file;
}

herr_t refuse_external_link(const char* /*parent_file*/, const char* /*parent_group*/,
                            const char* /*file*/, const char* /*object*/, unsigned* /*flags*/,
                            hid_t /*access*/, void* met) {
  *static_cast<bool*>(met) = true;
  return -1;
}

Handle confined_link_access(bool& met_external_link) {
  const LibraryLock lock;
  Handle access(H5Pcreate(H5P_LINK_ACCESS));
  if (H5Pset_elink_cb(*access, refuse_external_link, &met_external_link) < 0) {
    fail(ErrorKind::kInternal, "cannot turn external links off: {}", library_error());
  }
  return access;
}

}  // namespace

OpenFile::OpenFile(const FileLocation& location)
    : disk_(location),
      handle_(open_in_library(location, disk_)),
      link_access_(confined_link_access(met_external_link_)) {}

std::string OpenFile::place(const std::string& path) const {
  return disk_.name() + ": " + quote(path);
}

Handle OpenFile::open_object(hid_t parent, const std::string& name, const std::string& path) const {
  const LibraryLock lock(disk_.name());
  met_external_link_ = false;
  Handle object(H5Oopen(parent, name.c_str(), *link_access_));
  if (object) return object;
  const std::string cause = library_error();
  if (met_external_link_) {
    fail(ErrorKind::kForbidden,
         "{} is a link to another file, and those are never followed; copy the data in",
         place(path));
  }
  fail(ErrorKind::kDamaged, "{} cannot be opened: {}", place(path), cause);
}

void OpenFile::claim(uint64_t bytes, const std::string& place) {
  const LibraryLock lock;
  const uint64_t limit = kFreeBytes + kMaxExpansion * disk_.size();
  claimed_ += bytes;
  if (claimed_ > limit) {
    fail(ErrorKind::kLimit,
         "{} would bring the data to {} bytes, past the limit of {} for a file of {} bytes", place,
         claimed_, limit, disk_.size());
  }
}

}  // namespace sparsefeed::clusters
