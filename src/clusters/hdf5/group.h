#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clusters/hdf5/lazy_array.h"
#include "storage/file.h"

namespace sparsefeed::clusters {

class Handle;
class OpenFile;

// An open HDF5 group. Nothing reached through it lies in another file.
class Group {
 public:
  static Group open(const FileLocation& location, const std::string& path);

  const std::string& file_name() const;
  const std::string& path() const { return path_; }
  std::string place() const;

  // Sorted.
  const std::vector<std::string>& names() const { return names_; }
  bool has(const std::string& name) const;

  bool is_group(const std::string& name) const;
  bool holds_numbers(const std::string& name) const;

  // These throw if the entry is missing or is something else.
  Group group(const std::string& name) const;
  LazyArray dataset(const std::string& name) const;
  // This one returns nothing for a group.
  std::optional<LazyArray> dataset_unless_group(const std::string& name) const;

  std::optional<int64_t> integer_attribute(const std::string& name) const;

  // Counts bytes that no dataset accounts for against the file's limit.
  void claim(uint64_t bytes) const;

 private:
  Group(std::shared_ptr<OpenFile> file, Handle handle, std::string path);

  std::string path_of(const std::string& name) const;
  Handle open_entry(const std::string& name) const;

  std::shared_ptr<OpenFile> file_;
  std::shared_ptr<const Handle> handle_;
  std::string path_;
  std::vector<std::string> names_;
};

}  // namespace sparsefeed::clusters
