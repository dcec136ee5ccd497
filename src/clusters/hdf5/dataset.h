#pragma once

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
  explicit Dataset(Object object);

  DType dtype() const { return dtype_; }
  const Array::Shape& shape() const { return shape_; }
  const std::string& place() const { return place_; }
  size_t row_bytes() const { return row_bytes_; }
  // How many rows are unpacked together; 1 unless it is chunked.
  size_t chunk_rows() const { return chunk_.empty() ? 1 : chunk_[0]; }

  // Where the dataset's bytes start, if they lie in this very file just as they do in memory.
  std::optional<uint64_t> offset_in(const DiskFile::Stamp& file) const;

  // Fills `out` with whole rows, through read_paths().
  void read(size_t first_row, std::span<uint8_t> out) const;

  // The two read paths.
  ReadPaths::Outcome read_directly(size_t first_row, std::span<uint8_t> out) const;
  ReadPaths::Outcome read_through_library(size_t first_row, std::span<uint8_t> out) const;

 private:
  void inspect(hid_t dataset);
  void inspect_type(hid_t dataset);
  // Returns the size in bytes.
  uint64_t inspect_shape(hid_t space);
  void inspect_contiguous(hid_t dataset, uint64_t bytes);
  void inspect_chunks(hid_t dataset, hid_t space, uint64_t bytes);
  // The shape of the largest box that one call of the library may read: a whole number of chunks.
  Array::Shape box_shape() const;

  Object object_;
  std::string place_;
  hid_t inspected_id_ = H5I_INVALID_HID;
  Handle creation_;  // the properties that it was created with
  DType dtype_ = DType::kUint8;
  bool is_big_endian_ = false;
  Array::Shape shape_;
  size_t row_bytes_ = 0;
  Array::Shape chunk_;              // empty unless it is chunked
  std::optional<uint64_t> offset_;  // in the file, if it is contiguous
};

}  // namespace sparsefeed::clusters
