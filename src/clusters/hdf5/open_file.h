#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "clusters/hdf5/library.h"
#include "clusters/hdf5/yielding_reader.h"
#include "storage/file.h"

namespace sparsefeed::clusters {

// One file, open both in libhdf5 and for direct reads. Thread-safe.
class OpenFile {
 public:
  explicit OpenFile(const FileLocation& location) : disk_(location), reader_(disk_) {}

  const DiskFile& disk() const { return disk_; }

  // How messages name an object of this file.
  std::string place(const std::string& path) const;

  // Counts bytes that a load would allocate, and throws once they are too many for the file's size.
  void claim(uint64_t bytes, const std::string& place);

 private:
  friend class Object;

  // Runs `work` under the library lock, again and again until it leaves no read unfinished.
  void attempt(const std::function<void()>& work);

  // These three need the library lock.
  void open_in_library();
  void close_in_library();
  Handle open_object(hid_t parent, const std::string& name, const std::string& path);

  DiskFile disk_;
  // The library lock guards the rest.
  YieldingReader reader_;
  Handle handle_;
  Handle link_access_;
  std::vector<std::weak_ptr<Handle>> objects_;
  bool met_external_link_ = false;
  uint64_t claimed_ = 0;
};

// A group or a dataset that is open in libhdf5. It is never reached through a link to another file.
// Thread-safe. Copies share it.
class Object {
 public:
  // The root group of a file.
  explicit Object(const FileLocation& location);
  Object(const Object& group, const std::string& name);

  OpenFile& file() const { return *file_; }
  const std::string& path() const { return path_; }
  std::string place() const { return file_->place(path_); }
  std::string path_of(const std::string& name) const;
  H5I_type_t type() const { return type_; }

  // Calls `work` with the object's identifier, under the library lock. If the file is slow, the
  // library's calls fail and `work` is called again once the bytes are there, so it must start
  // afresh each time. It must not itself use an Object. An I/O error is thrown as such, whatever
  // `work` made of it.
  void use(const std::function<void(hid_t)>& work) const;

 private:
  std::shared_ptr<OpenFile> file_;
  std::shared_ptr<Handle> handle_ = std::make_shared<Handle>();  // false after a failed attempt
  std::string path_;
  H5I_type_t type_ = H5I_GROUP;
};

}  // namespace sparsefeed::clusters
