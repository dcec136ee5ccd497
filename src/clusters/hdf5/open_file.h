#pragma once

#include <string>

#include "clusters/hdf5/library.h"
#include "storage/file.h"

namespace sparsefeed::clusters {

// One file, open both in libhdf5 and for direct reads. Thread-safe.
class OpenFile {
 public:
  explicit OpenFile(const FileLocation& location);

  const DiskFile& disk() const { return disk_; }
  hid_t id() const { return *handle_; }

  // How messages name an object of this file.
  std::string place(const std::string& path) const;

  // Opens the group or dataset `name` of `parent`, never through a link to another file.
  Handle open_object(hid_t parent, const std::string& name, const std::string& path) const;

  // Counts bytes that a load would allocate, and throws once they are too many for the file's size.
  void claim(uint64_t bytes, const std::string& place);

 private:
  DiskFile disk_;
  Handle handle_;
  // The library lock guards these.
  Handle link_access_;
  mutable bool met_external_link_ = false;
  uint64_t claimed_ = 0;
};

}  // namespace sparsefeed::clusters
