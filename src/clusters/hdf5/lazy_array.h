#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/array.h"
#include "clusters/arrays/nodes.h"

namespace sparsefeed {
class MappedFile;
}

namespace sparsefeed::clusters {

class Dataset;

// The given rows of an array, in the given order.
Array take_rows(const Array& array, const Nodes& rows);

// An array that is in memory, in a dataset or in a mapped file, so that each operation is written
// once for all three. What it returns never refers to the file. Thread-safe.
class LazyArray {
 public:
  LazyArray(Array array, std::string place);
  explicit LazyArray(std::shared_ptr<const Dataset> dataset);

  // This array in the mapping, free of libhdf5. None unless its bytes lie there just as in memory.
  std::optional<LazyArray> mapped(const std::shared_ptr<const MappedFile>& file) const;

  DType dtype() const { return dtype_; }
  const Array::Shape& shape() const { return shape_; }
  size_t rows() const { return shape_.empty() ? 1 : shape_[0]; }
  size_t row_bytes() const { return row_bytes_; }
  uint64_t byte_size() const { return rows() * row_bytes_; }
  bool is_in_memory() const { return dataset_ == nullptr && file_ == nullptr; }
  // Whether rows cost the same in any order. Otherwise they are best taken in file order.
  bool takes_any_order() const { return dataset_ == nullptr; }

  // How messages name the array.
  const std::string& place() const { return place_; }

  // Throws unless the array holds integers and has that many axes.
  void require_integers(size_t rank) const;

  // One row, without the first axis. A dataset's row is read at once.
  LazyArray row(size_t number) const;

  Array read() const;
  Array read(size_t first_row, size_t count) const;

  // From a file these read only the stretches that hold the rows.
  Array take(const Nodes& rows) const;
  // Each of `rows` and the one after it.
  Array take_pairs(const Nodes& rows) const;
  // For each pair of `bounds`, the rows from the first up to the second: `count` in all.
  Array take_runs(const Nodes& bounds, size_t count) const;

 private:
  Array with_rows(size_t count) const;
  // Fills `count` rows from memory or the mapping, where they lie in so many `places`.
  Array pick(size_t count, size_t places, const auto& copy) const;

  DType dtype_;
  Array::Shape shape_;
  size_t row_bytes_;
  std::string place_;
  // Only one of the next three is in use.
  Array array_;
  std::shared_ptr<const Dataset> dataset_;
  std::shared_ptr<const MappedFile> file_;
  uint64_t offset_ = 0;  // in `file_`
};

}  // namespace sparsefeed::clusters
