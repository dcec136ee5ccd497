// The rules for calling libhdf5.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

#include "base/array.h"

namespace sparsefeed::clusters {

// Held around every call, since not every build of libhdf5 has a lock of its own. It also keeps the
// library from printing errors and from loading plugins. Reentrant.
// Nothing may wait long for a file while it holds the lock: see YieldingReader.
class LibraryLock {
 public:
  LibraryLock();

  // Whether some thread is waiting for the lock.
  static bool is_wanted();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

// Owns an identifier of any kind, or the negative number that a failed call returned.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    const Handle former(std::exchange(id_, std::exchange(other.id_, H5I_INVALID_HID)));
    return *this;
  }
  ~Handle();

  explicit operator bool() const { return id_ >= 0; }
  hid_t operator*() const { return id_; }

 private:
  hid_t id_;
};

// The functions below need the library lock.

// The innermost cause of the call that has just failed on this thread.
std::string library_error();

// Whether it is how h5py stores a NumPy bool: an enum of one byte, FALSE 0 and TRUE 1.
bool is_bool(hid_t type);

// The little-endian HDF5 type for `dtype`. It lives as long as the process.
hid_t library_type(DType dtype);

}  // namespace sparsefeed::clusters
