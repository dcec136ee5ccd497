#include "clusters/hdf5/lazy_array.h"

#include <algorithm>

#include "base/error.h"
#include "clusters/arrays/numbers.h"
#include "clusters/arrays/pick.h"
#include "clusters/hdf5/dataset.h"
#include "storage/mapped_file.h"

namespace sparsefeed::clusters {
namespace {

// Scattered rows are picked from a buffer that stays in cache, not from a copy of the dataset.
constexpr size_t kWindowBytes = size_t{256} << 10;
// Reading through a gap this long costs about as much as another system call.
constexpr size_t kGapBytes = 4096;
// Where rows lie this close on average, looking for gaps costs more than it saves.
constexpr size_t kDenseBytes = 256;
// Where they lie further apart than this, the disk should fetch nothing between them.
constexpr size_t kSparseBytes = size_t{64} << 10;

Array array_with_rows(DType dtype, Array::Shape shape, size_t rows) {
  shape[0] = rows;
  return {dtype, std::move(shape)};
}

// The leading rows that one read should fetch.
RowSpan next_stretch(RowSpan rows, size_t window_rows, const Dataset& dataset) {
  // Windows end on chunk boundaries, so that no chunk is unpacked twice.
  const size_t end = rows[0] - rows[0] % dataset.chunk_rows() + window_rows;
  rows = {rows.begin(), std::ranges::lower_bound(rows, static_cast<int64_t>(end))};
  const size_t row_bytes = dataset.row_bytes();
  if ((rows.back() - rows.front()) * row_bytes <= rows.size() * kDenseBytes) return rows;

  const size_t gap_rows = std::max(kGapBytes / row_bytes, dataset.chunk_rows());
  size_t count = 1;
  while (count < rows.size() && static_cast<size_t>(rows[count] - rows[count - 1]) <= gap_rows) {
    ++count;
  }
  return rows.first(count);
}

Array read_sorted_rows(const Dataset& dataset, RowSpan rows) {
  Array result = array_with_rows(dataset.dtype(), dataset.shape(), rows.size());
  if (result.bytes().empty()) return result;

  const size_t row_bytes = dataset.row_bytes();
  const size_t chunk_rows = dataset.chunk_rows();
  const size_t window_rows =
      std::max<size_t>(kWindowBytes / row_bytes / chunk_rows, 1) * chunk_rows;
  Array buffer = Array::of<uint8_t>({std::min(window_rows, dataset.shape()[0]) * row_bytes});
  const std::span<uint8_t> window = buffer.bytes();
  uint8_t* out = result.bytes().data();
  while (!rows.empty()) {
    const RowSpan stretch = next_stretch(rows, window_rows, dataset);
    dataset.read(stretch.front(), window.first((stretch.back() - stretch.front() + 1) * row_bytes));
    pick_rows({window.data(), row_bytes, stretch.front()}, stretch, out);
    out += stretch.size() * row_bytes;
    rows = rows.subspan(stretch.size());
  }
  return result;
}

}  // namespace

Array take_rows(const Array& array, const Nodes& rows) {
  Array result = array_with_rows(array.dtype(), array.shape(), rows.size());
  pick_rows({array.bytes().data(), array.row_bytes()}, rows, result.bytes().data());
  return result;
}

LazyArray::LazyArray(Array array, std::string place)
    : dtype_(array.dtype()),
      shape_(array.shape()),
      row_bytes_(array.row_bytes()),
      place_(std::move(place)),
      array_(std::move(array)) {}

LazyArray::LazyArray(std::shared_ptr<const Dataset> dataset)
    : dtype_(dataset->dtype()),
      shape_(dataset->shape()),
      row_bytes_(dataset->row_bytes()),
      place_(dataset->place()),
      dataset_(std::move(dataset)) {}

std::optional<LazyArray> LazyArray::mapped(const std::shared_ptr<const MappedFile>& file) const {
  if (!dataset_) return *this;
  if (byte_size() == 0) return LazyArray(read(), place_);
  const std::optional<uint64_t> offset = dataset_->offset_in(file->stamp());
  if (!offset) return std::nullopt;
  LazyArray source = *this;
  source.dataset_ = nullptr;
  source.file_ = file;
  source.offset_ = *offset;
  return source;
}

void LazyArray::require_integers(size_t rank) const {
  if (!is_integer(dtype()) || shape().size() != rank) {
    fail(ErrorKind::kDamaged, "{} is {}, and should be integers in {} dimension{}", place_,
         type_and_shape(dtype(), shape()), rank, rank == 1 ? "" : "s");
  }
}

LazyArray LazyArray::row(size_t number) const {
  if (!file_) return {read(number, 1).row(0), place_};
  LazyArray part = *this;
  part.offset_ += number * row_bytes_;
  part.shape_.erase(part.shape_.begin());
  part.row_bytes_ = row_bytes_ / part.rows();
  return part;
}

Array LazyArray::with_rows(size_t count) const {
  return shape_.empty() ? Array(dtype_, {}) : array_with_rows(dtype_, shape_, count);
}

Array LazyArray::pick(size_t count, size_t places, const auto& copy) const {
  Array result = with_rows(count);
  if (result.bytes().empty()) return result;
  const auto copy_from = [&](const uint8_t* start) {
    copy(Table{start + offset_, row_bytes_}, result.bytes().data());
  };
  if (file_) {
    const bool is_sparse = places * kSparseBytes + result.bytes().size() < byte_size();
    file_->read(is_sparse ? MappedFile::Fetch::kOnlyThatPage : MappedFile::Fetch::kAhead,
                copy_from);
  } else {
    copy_from(array_.bytes().data());
  }
  return result;
}

Array LazyArray::read() const { return is_in_memory() ? array_ : read(0, rows()); }

Array LazyArray::read(size_t first_row, size_t count) const {
  if (is_in_memory()) return array_.slice(first_row, count);
  if (file_) {
    // Whoever reads a block goes on to the next, so this counts as a place in every row.
    return pick(count, rows(), [&](const Table& table, uint8_t* out) {
      std::copy_n(table.start + first_row * row_bytes_, count * row_bytes_, out);
    });
  }
  Array array = with_rows(count);
  dataset_->read(first_row, array.bytes());
  return array;
}

Array LazyArray::take(const Nodes& rows) const {
  if (!dataset_) {
    return pick(rows.size(), rows.size(),
                [&](const Table& table, uint8_t* out) { pick_rows(table, rows, out); });
  }
  if (is_ascending(rows)) return read_sorted_rows(*dataset_, rows);
  const auto [distinct, positions] = renumber(rows);
  return take_rows(read_sorted_rows(*dataset_, distinct), positions);
}

Array LazyArray::take_pairs(const Nodes& rows) const {
  if (!dataset_) {
    return pick(2 * rows.size(), rows.size(),
                [&](const Table& table, uint8_t* out) { pick_pairs(table, rows, out); });
  }
  const Nodes both(2 * rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    both[2 * i] = rows[i];
    both[2 * i + 1] = rows[i] + 1;
  }
  return take(both);
}

Array LazyArray::take_runs(const Nodes& bounds, size_t count) const {
  if (dataset_) return take(rows_of_runs(bounds, count));
  return pick(count, bounds.size() / 2,
              [&](const Table& table, uint8_t* out) { pick_runs(table, bounds, out); });
}

}  // namespace sparsefeed::clusters
