#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/array.h"
#include "clusters/hdf5/open_file.h"
#include "clusters/hdf5/read_paths.h"

namespace sparsefeed::clusters {

// An open dataset whose type, shape and storage have been found safe to read. Thread-safe.
class Dataset {
 public:
  Dataset(std::shared_ptr<OpenFile> file, Handle handle, std::string place);

  DType dtype() const { return dtype_; }
  const Array::Shape& shape() const { return shape_; }
  const std::string& place() const { return place_; }
  size_t row_bytes() const { return row_bytes_; }
  // How many rows are unpacked together; 1 unless it is chunked.
  size_t chunk_rows() const { return chunk_rows_; }

  // Where its bytes start, if they lie in this very file just as they do in memory.
  std::optional<uint64_t> offset_in(const DiskFile::Stamp& file) const;

  // Whole rows, through read_paths().
  void read(size_t first_row, std::span<uint8_t> out) const;

  // The two read paths.
  ReadPaths::Outcome read_directly(size_t first_row, std::span<uint8_t> out) const;
  ReadPaths::Outcome read_through_library(size_t first_row, std::span<uint8_t> out) const;

 private:
  void inspect_type();
  // Returns the size in bytes.
  uint64_t inspect_shape(hid_t space);
  void inspect_contiguous(uint64_t bytes);
  void inspect_chunks(hid_t creation, hid_t space, uint64_t bytes);

  std::shared_ptr<OpenFile> file_;
  Handle handle_;
  std::string place_;
  DType dtype_ = DType::kUint8;
  bool is_big_endian_ = false;
  Array::Shape shape_;
  size_t row_bytes_ = 0;
  size_t chunk_rows_ = 1;
  std::optional<uint64_t> offset_;  // in the file, if it is contiguous
};

}  // namespace sparsefeed::clusters
