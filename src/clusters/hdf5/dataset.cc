#include "clusters/hdf5/dataset.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/listed_chain.h"
#include "clusters/arrays/limits.h"
#include "clusters/arrays/numbers.h"
#include "clusters/hdf5/lzf_filter.h"

namespace sparsefeed::clusters {
namespace {

using Extents = std::array<hsize_t, H5S_MAX_RANK>;

// A dataset is read a box at a time. libhdf5 takes some 6 KiB for each chunk that a call touches,
// however small the chunk is, and other threads wait for the lock until the call ends.
constexpr size_t kBoxChunks = 128;
constexpr size_t kBoxBytes = size_t{1} << 20;

bool select_box(hid_t space, const Extents& start, const Extents& count) {
  return H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr) >=
         0;
}

void check_filters(hid_t creation, uint64_t chunk_bytes, const std::string& place) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<unsigned, 3> values{};
    size_t count = values.size();
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, &count, values.data(), 0, nullptr, nullptr);
    // The filter itself learns a chunk's size from nothing but that value.
    if (filter == kLzfFilter && values[2] != chunk_bytes)
      fail(ErrorKind::kDamaged, "{} has an LZF filter for chunks of another size", place);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE &&
        filter != H5Z_FILTER_FLETCHER32 && filter != kLzfFilter) {
      fail(ErrorKind::kMismatch,
           "{} needs filter {}, and only gzip, LZF, shuffle and fletcher32 are read; "
           "rewrite the file with h5py, as the manual shows under \"Other filters\"",
           place, filter);
    }
  }
}

// Whether storage that was never written reads as some value. Else the library leaves it out.
bool has_fill_value(hid_t creation) {
  H5D_fill_value_t value = H5D_FILL_VALUE_UNDEFINED;
  H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
  return H5Pfill_value_defined(creation, &value) >= 0 && value != H5D_FILL_VALUE_UNDEFINED &&
         H5Pget_fill_time(creation, &time) >= 0 && time != H5D_FILL_TIME_NEVER;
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

Dataset::Dataset(Object object) : object_(std::move(object)), place_(object_.place()) {
  object_.use([&](hid_t dataset) { inspect(dataset); });
}

void Dataset::inspect(hid_t dataset) {
  // This comes first: merely asking for a virtual dataset's shape can open other files.
  inspected_id_ = dataset;
  creation_ = Handle(H5Dget_create_plist(dataset));
  if (!creation_) fail(ErrorKind::kDamaged, "{} cannot be opened: {}", place_, library_error());
  const H5D_layout_t layout = H5Pget_layout(*creation_);
  if (layout == H5D_VIRTUAL || H5Pget_external_count(*creation_) != 0) {
    fail(ErrorKind::kForbidden,
         "{} keeps its data in other files, and those are never read; copy the data in", place_);
  }

  inspect_type(dataset);
  const Handle space(H5Dget_space(dataset));
  const uint64_t bytes = inspect_shape(*space);
  if (bytes == 0) return;
  if (layout == H5D_CHUNKED) {
    inspect_chunks(dataset, *space, bytes);
  } else if (const hsize_t stored = H5Dget_storage_size(dataset); stored < bytes) {
    if (stored > 0 || !has_fill_value(*creation_)) fail_unwritten(place_);
  } else if (layout == H5D_CONTIGUOUS) {
    inspect_contiguous(dataset, bytes);
  }
}

void Dataset::inspect_type(hid_t dataset) {
  const Handle type(H5Dget_type(dataset));
  if (is_bool(*type)) {
    dtype_ = DType::kUint8;
    return;
  }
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
  object_.file().claim(bound, place_);
  row_bytes_ = size_of(dtype_);
  for (int axis = 1; axis < rank; ++axis) row_bytes_ *= shape_[axis];
  return rank == 0 ? row_bytes_ : row_bytes_ * shape_[0];
}

void Dataset::inspect_contiguous(hid_t dataset, uint64_t bytes) {
  const haddr_t offset = H5Dget_offset(dataset);
  const uint64_t file_size = object_.file().disk().size();
  if (offset > file_size || bytes > file_size - offset) fail_unwritten(place_);
  offset_ = offset;
}

void Dataset::inspect_chunks(hid_t dataset, hid_t space, uint64_t bytes) {
  Extents chunk{};
  const int rank = H5Pget_chunk(*creation_, H5S_MAX_RANK, chunk.data());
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
  check_filters(*creation_, chunk_bytes, place_);
  // A chunk is unpacked whole, and may be larger than its dataset.
  if (chunk_bytes > bytes) object_.file().claim(chunk_bytes - bytes, place_);
  hsize_t written = 0;
  if (H5Dget_num_chunks(dataset, space, &written) < 0 ||
      (written < needed && !has_fill_value(*creation_))) {
    fail_unwritten(place_);
  }
  chunk_.assign(chunk.begin(), chunk.begin() + shape_.size());
}

std::optional<uint64_t> Dataset::offset_in(const DiskFile::Stamp& file) const {
  return is_big_endian_ || file != object_.file().disk().stamp() ? std::nullopt : offset_;
}

void Dataset::read(size_t first_row, std::span<uint8_t> out) const {
  if (!out.empty()) read_paths()({}, *this, first_row, out);
}

ReadPaths::Outcome Dataset::read_directly(size_t first_row, std::span<uint8_t> out) const {
  if (!offset_) return Declined{place_ + " is not contiguous"};
  if (is_big_endian_) return Declined{place_ + " is big-endian"};
  object_.file().disk().read(*offset_ + first_row * row_bytes_, out);
  return std::monostate{};
}

Array::Shape Dataset::box_shape() const {
  Array::Shape box = chunk_.empty() ? Array::Shape(shape_.size(), 1) : chunk_;
  size_t chunk_bytes = size_of(dtype_);
  for (const size_t extent : box) chunk_bytes *= extent;
  size_t room = std::max<size_t>(kBoxBytes / chunk_bytes, 1);
  if (!chunk_.empty()) room = std::min(room, kBoxChunks);
  for (size_t axis = box.size(); axis-- > 0;) {
    const size_t chunks = std::min<size_t>(divide_up(shape_[axis], box[axis]), room);
    box[axis] *= chunks;
    room /= chunks;
  }
  return box;
}

ReadPaths::Outcome Dataset::read_through_library(size_t first_row, std::span<uint8_t> out) const {
  const size_t rank = shape_.size();
  const Extents first = {first_row};
  Extents wanted{};
  std::ranges::copy(shape_, wanted.begin());
  wanted[0] = out.size() / row_bytes_;
  const Array::Shape box = box_shape();

  // Boxes end where chunks do, so that no chunk is unpacked twice.
  for (Extents start = first;;) {
    Extents count{};
    for (size_t axis = 0; axis < rank; ++axis) {
      count[axis] = std::min<hsize_t>(box[axis] - start[axis] % box[axis],
                                      first[axis] + wanted[axis] - start[axis]);
    }
    Extents start_in_out = start;
    start_in_out[0] -= first_row;
    object_.use([&](hid_t dataset) {
      // Opened anew in a file that was rewritten, it might keep its data in other files.
      if (dataset != inspected_id_ &&
          H5Pequal(*Handle(H5Dget_create_plist(dataset)), *creation_) <= 0) {
        fail_changed(object_.file().disk().name());
      }
      const Handle stored(H5Dget_space(dataset));
      const Handle target(H5Screate_simple(static_cast<int>(rank), wanted.data(), nullptr));
      if ((rank > 0 &&
           !(select_box(*stored, start, count) && select_box(*target, start_in_out, count))) ||
          H5Dread(dataset, library_type(dtype_), *target, *stored, H5P_DEFAULT, out.data()) < 0) {
        fail(ErrorKind::kDamaged, "{} cannot be read: {}", place_, library_error());
      }
    });
    for (size_t axis = rank;; start[axis] = first[axis]) {
      if (axis-- == 0) return std::monostate{};
      start[axis] += count[axis];
      if (start[axis] < first[axis] + wanted[axis]) break;
    }
  }
}

}  // namespace sparsefeed::clusters
