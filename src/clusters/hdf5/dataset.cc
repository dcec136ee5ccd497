#include "clusters/hdf5/dataset.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/listed_chain.h"
#include "clusters/arrays/limits.h"
#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {
namespace {

using Extents = std::array<hsize_t, H5S_MAX_RANK>;

void check_filters(hid_t creation, const std::string& place) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE &&
        filter != H5Z_FILTER_FLETCHER32) {
      fail(ErrorKind::kMismatch,
           "{} needs filter {}, and only gzip, shuffle and fletcher32 are read; "
           "rewrite the file with h5py, as the manual shows under \"Other filters\"",
           place, filter);
    }
  }
}

[[noreturn]] void fail_unwritten(const std::string& place) {
  fail(ErrorKind::kDamaged, "{} was not written in full (an interrupted write?)", place);
}

}  // namespace

ReadPaths& read_paths() {
  const auto handler = [](const char* name, int specificity, auto read) {
    return ReadPaths::Handler{
        .name = name,
        .specificity = specificity,
        .matches = [](std::monostate) { return true; },
        .run = [read](const ReadPaths::Next&, const Dataset& dataset, size_t first_row,
                      std::span<uint8_t> out) { return (dataset.*read)(first_row, out); }};
  };
  static ReadPaths paths("read an HDF5 dataset", ErrorKind::kMismatch,
                         {handler("hdf5-direct", 1, &Dataset::read_directly),
                          handler("hdf5-library", 0, &Dataset::read_through_library)});
  return paths;
}

const ListedChain kListed("hdf5", read_paths);

Dataset::Dataset(std::shared_ptr<OpenFile> file, Handle handle, std::string place)
    : file_(std::move(file)), handle_(std::move(handle)), place_(std::move(place)) {
  const LibraryLock lock(file_->disk().name());
  // This comes first: merely asking for a virtual dataset's shape can open other files.
  const Handle creation(H5Dget_create_plist(*handle_));
  if (!creation) fail(ErrorKind::kDamaged, "{} cannot be opened: {}", place_, library_error());
  const H5D_layout_t layout = H5Pget_layout(*creation);
  if (layout == H5D_VIRTUAL || H5Pget_external_count(*creation) != 0) {
    fail(ErrorKind::kForbidden,
         "{} keeps its data in other files, and those are never read; copy the data in", place_);
  }

  inspect_type();
  const Handle space(H5Dget_space(*handle_));
  const uint64_t bytes = inspect_shape(*space);
  if (bytes == 0) return;
  if (layout == H5D_CHUNKED) {
    inspect_chunks(*creation, *space, bytes);
  } else if (H5Dget_storage_size(*handle_) < bytes) {
    fail_unwritten(place_);
  } else if (layout == H5D_CONTIGUOUS) {
    inspect_contiguous(bytes);
  }
}

void Dataset::inspect_type() {
  const Handle type(H5Dget_type(*handle_));
  const H5T_class_t type_class = H5Tget_class(*type);
  if (type_class == H5T_INTEGER || type_class == H5T_FLOAT) {
    is_big_endian_ = H5Tget_order(*type) == H5T_ORDER_BE;
    const Handle little_endian(H5Tcopy(*type));
    if (is_big_endian_) H5Tset_order(*little_endian, H5T_ORDER_LE);
    for (int candidate = 0; candidate <= static_cast<int>(DType::kFloat64); ++candidate) {
      dtype_ = static_cast<DType>(candidate);
      if (H5Tequal(*little_endian, library_type(dtype_)) > 0) return;
    }
  }
  fail(ErrorKind::kDamaged, "{} holds neither plain integers nor IEEE floats", place_);
}

uint64_t Dataset::inspect_shape(hid_t space) {
  Extents extents{};
  const int rank = H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  if (rank < 0 || H5Sget_simple_extent_type(space) == H5S_NULL) {
    fail(ErrorKind::kDamaged, "{} has no shape", place_);
  }
  shape_.assign(extents.begin(), extents.begin() + rank);

  // An axis of length 0 must not excuse the others: rows of no bytes are still nodes to number.
  uint64_t bound = size_of(dtype_);
  for (const size_t extent : shape_) {
    if (extent <= kMaxRows) bound *= std::max<size_t>(extent, 1);
    if (extent > kMaxRows || bound > kMaxArrayBytes || shape_.size() > kMaxRank) {
      fail(ErrorKind::kLimit, "{} is {}, past the limit of {} axes, {} entries each and {} bytes",
           place_, type_and_shape(dtype_, shape_), kMaxRank, kMaxRows, kMaxArrayBytes);
    }
  }
  file_->claim(bound, place_);
  row_bytes_ = size_of(dtype_);
  for (int axis = 1; axis < rank; ++axis) row_bytes_ *= shape_[axis];
  return rank == 0 ? row_bytes_ : row_bytes_ * shape_[0];
}

void Dataset::inspect_contiguous(uint64_t bytes) {
  const haddr_t offset = H5Dget_offset(*handle_);
  const uint64_t file_size = file_->disk().size();
  if (offset > file_size || bytes > file_size - offset) fail_unwritten(place_);
  offset_ = offset;
}

void Dataset::inspect_chunks(hid_t creation, hid_t space, uint64_t bytes) {
  check_filters(creation, place_);
  Extents chunk{};
  const int rank = H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data());
  uint64_t chunk_bytes = size_of(dtype_);
  uint64_t needed = 1;
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (static_cast<size_t>(rank) != shape_.size() || chunk[axis] == 0 ||
        chunk[axis] > kMaxArrayBytes / chunk_bytes) {
      fail(ErrorKind::kDamaged, "{} has chunks of an impossible shape", place_);
    }
    chunk_bytes *= chunk[axis];
    needed *= (shape_[axis] + chunk[axis] - 1) / chunk[axis];
  }
  // A chunk is unpacked whole, and may be larger than its dataset.
  if (chunk_bytes > bytes) file_->claim(chunk_bytes - bytes, place_);
  hsize_t written = 0;
  if (H5Dget_num_chunks(*handle_, space, &written) < 0 || written < needed) fail_unwritten(place_);
  chunk_rows_ = std::max<size_t>(chunk[0], 1);
}

std::optional<uint64_t> Dataset::offset_in(const DiskFile::Stamp& file) const {
  return is_big_endian_ || file != file_->disk().stamp() ? std::nullopt : offset_;
}

void Dataset::read(size_t first_row, std::span<uint8_t> out) const {
  if (!out.empty()) read_paths()({}, *this, first_row, out);
}

ReadPaths::Outcome Dataset::read_directly(size_t first_row, std::span<uint8_t> out) const {
  if (!offset_) return Declined{place_ + " is not contiguous"};
  if (is_big_endian_) return Declined{place_ + " is big-endian"};
  file_->disk().read(*offset_ + first_row * row_bytes_, out);
  return std::monostate{};
}

ReadPaths::Outcome Dataset::read_through_library(size_t first_row, std::span<uint8_t> out) const {
  const LibraryLock lock(file_->disk().name());
  const Handle stored(H5Dget_space(*handle_));
  std::vector<hsize_t> count(shape_.begin(), shape_.end());
  if (!count.empty()) {
    count[0] = out.size() / row_bytes_;
    const Extents start = {first_row};
    H5Sselect_hyperslab(*stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  }
  const Handle wanted(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
  if (H5Dread(*handle_, library_type(dtype_), *wanted, *stored, H5P_DEFAULT, out.data()) < 0) {
    fail(ErrorKind::kDamaged, "{} cannot be read: {}", place_, library_error());
  }
  return std::monostate{};
}

}  // namespace sparsefeed::clusters
