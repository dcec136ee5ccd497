#pragma once

#include <memory>
#include <string>

#include "base/array.h"
#include "clusters/internal/nodes.h"

namespace sparsefeed::clusters {

class Dataset;

// The given rows of an array, in the given order.
Array take_rows(const Array& array, const Nodes& rows);

// An array that is either in memory or still in its file, so that each operation is written once
// for both. Thread-safe.
class Source {
 public:
  Source(Array array, std::string place);
  explicit Source(std::shared_ptr<const Dataset> dataset);

  DType dtype() const;
  const Array::Shape& shape() const;
  size_t rows() const { return shape().empty() ? 1 : shape()[0]; }
  size_t row_bytes() const;
  uint64_t byte_size() const { return rows() * row_bytes(); }
  bool is_in_memory() const { return dataset_ == nullptr; }

  // How messages name it.
  const std::string& place() const { return place_; }

  // Throws unless it holds integers and has that many axes.
  void require_integers(size_t rank) const;

  Array read() const;
  // From a file it reads only the stretches that hold these rows.
  Array take(const Nodes& rows) const;

 private:
  Array array_;
  std::shared_ptr<const Dataset> dataset_;
  std::string place_;
};

}  // namespace sparsefeed::clusters
