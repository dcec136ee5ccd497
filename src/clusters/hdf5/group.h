#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clusters/hdf5/lazy_array.h"
#include "storage/file.h"

namespace sparsefeed::clusters {

class Object;

// An open HDF5 group. Nothing reached through it lies in another file.
class Group {
 public:
  static Group open(const FileLocation& location, const std::string& path);

  const std::string& file_name() const;
  const std::string& path() const;
  std::string place() const;

  // The names of its entries, sorted.
  const std::vector<std::string>& names() const { return names_; }
  bool has(const std::string& name) const;

  bool is_group(const std::string& name) const;
  bool holds_numbers(const std::string& name) const;

  // These two throw if the entry is missing or is something else.
  Group group(const std::string& name) const;
  LazyArray dataset(const std::string& name) const;
  // As dataset(), but returns nothing for a group.
  std::optional<LazyArray> dataset_unless_group(const std::string& name) const;

  std::optional<int64_t> integer_attribute(const std::string& name) const;

  // Counts bytes that no dataset accounts for against the file's limit.
  void claim(uint64_t bytes) const;

 private:
  explicit Group(Object object);

  Object open_entry(const std::string& name) const;

  std::shared_ptr<const Object> object_;
  std::vector<std::string> names_;
};

}  // namespace sparsefeed::clusters
