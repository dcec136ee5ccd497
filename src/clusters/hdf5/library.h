// The rules for calling libhdf5.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

#include "base/array.h"
#include "base/io_watch.h"

namespace sparsefeed::clusters {

// Held around every call, since not every build of libhdf5 has a lock of its own. It also keeps the
// library from printing errors and from loading plugins. Reentrant.
//
// The library may block on a file while it holds the lock. Holder and waiters all count as waiting
// for I/O, so that a worker pool replaces them and work without HDF5 goes on.
class LibraryLock {
 public:
  LibraryLock();
  // For calls that may read `file`, which must outlive the lock.
  explicit LibraryLock(const std::string& file);

 private:
  IoWatch::Scope waiting_;
  std::lock_guard<std::recursive_mutex> lock_;
  IoWatch::Scope reading_;
};

// Owns an identifier of any kind, or the negative number that a failed call returned.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Handle();

  explicit operator bool() const { return id_ >= 0; }
  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

// The three below need the lock.

// The innermost cause of the call that has just failed on this thread.
std::string library_error();

// The little-endian type. It lives as long as the process.
hid_t library_type(DType dtype);

// File access without locks, which fail on NFS and would keep writers out.
Handle unlocked_access();

}  // namespace sparsefeed::clusters
