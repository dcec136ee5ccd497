#include "clusters/hdf5/open_file.h"

#include "base/error.h"
#include "base/io_watch.h"
#include "clusters/arrays/limits.h"
#include "clusters/hdf5/file_driver.h"

namespace sparsefeed::clusters {
namespace {

herr_t refuse_external_link(const char* /*parent_file*/, const char* /*parent_group*/,
                            const char* /*file*/, const char* /*object*/, unsigned* /*flags*/,
                            hid_t /*access*/, void* met) {
  *static_cast<bool*>(met) = true;
  return -1;
}

Handle confined_link_access(bool& met_external_link) {
  Handle access(H5Pcreate(H5P_LINK_ACCESS));
  if (H5Pset_elink_cb(*access, refuse_external_link, &met_external_link) < 0) {
    fail(ErrorKind::kInternal, "cannot turn external links off: {}", library_error());
  }
  return access;
}

// A version that the library does not know says more of the library than of the file.
void fail_if_newer(const std::string& place, const std::string& cause) {
  if (cause.find("bad version number for layout message") != std::string::npos ||
      cause.find("bad version number for datatype message") != std::string::npos) {
    fail(ErrorKind::kMismatch,
         "{} seems to have been written by a newer HDF5 than this program's, which is {}.{}.{}; "
         "write it with h5py's default libver, or with libver=(\"v110\", \"v110\"), or use "
         "sparsefeed's wheel, which has HDF5 2",
         place, H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
  }
}

}  // namespace

std::string OpenFile::place(const std::string& path) const {
  return disk_.name() + ": " + quote(path);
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

void OpenFile::attempt(const std::function<void()>& work) {
  std::vector<YieldingReader::Extent> awaited;
  for (YieldingReader::Unfinished read;;) {
    {
      const LibraryLock lock;
      if (read.result.valid()) reader_.remember(read.result.get());
      reader_.begin_attempt(awaited);
      const uint64_t claimed_before = claimed_;
      try {
        if (!handle_) open_in_library();
        work();
        if (!reader_.has_unfinished()) return;
      } catch (...) {
        if (!reader_.has_unfinished()) throw;
      }
      read = reader_.take_unfinished();
      claimed_ = claimed_before;
      // After a failed read the library may have cached half of an object's header as the whole.
      close_in_library();
    }
    const IoWatch::Scope watched(disk_.name());
    const YieldingReader::Extent& extent = *read.result.get();
    const uint8_t* wanted = extent.bytes.data() + (read.offset - extent.offset);
    awaited.push_back({read.offset, {wanted, wanted + read.size}});
  }
}

void OpenFile::open_in_library() {
  link_access_ = confined_link_access(met_external_link_);
  std::string cause;
  handle_ = open_with_reader(reader_, cause);
  if (!handle_) {
    fail(ErrorKind::kDamaged, "{}: not a whole HDF5 file (an interrupted write?): {}", disk_.name(),
         cause);
  }
}

void OpenFile::close_in_library() {
  std::erase_if(objects_, [](const std::weak_ptr<Handle>& object) {
    const std::shared_ptr<Handle> handle = object.lock();
    if (handle) *handle = Handle();
    return !handle;
  });
  handle_ = Handle();
}

Handle OpenFile::open_object(hid_t parent, const std::string& name, const std::string& path) {
  met_external_link_ = false;
  Handle object(H5Oopen(parent, name.c_str(), *link_access_));
  if (object) return object;
  const std::string cause = library_error();
  if (met_external_link_) {
    fail(ErrorKind::kForbidden,
         "{} is a link to another file, and those are never followed; copy the data in",
         place(path));
  }
  fail_if_newer(place(path), cause);
  fail(ErrorKind::kDamaged, "{} cannot be opened: {}", place(path), cause);
}

Object::Object(const FileLocation& location)
    : file_(std::make_shared<OpenFile>(location)), path_("/") {
  file_->objects_.push_back(handle_);
  use([&](hid_t root) { type_ = H5Iget_type(root); });
}

Object::Object(const Object& group, const std::string& name)
    : file_(group.file_), path_(group.path_of(name)) {
  group.use([&](hid_t parent) {
    file_->objects_.push_back(handle_);
    *handle_ = file_->open_object(parent, name, path_);
    type_ = H5Iget_type(**handle_);
  });
}

std::string Object::path_of(const std::string& name) const {
  return (path_ == "/" ? "" : path_) + "/" + name;
}

void Object::use(const std::function<void(hid_t)>& work) const {
  file_->attempt([&] {
    if (!*handle_) *handle_ = file_->open_object(*file_->handle_, path_, path_);
    work(**handle_);
  });
}

}  // namespace sparsefeed::clusters
