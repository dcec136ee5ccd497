#include "clusters/internal/source.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "clusters/internal/dataset.h"
#include "clusters/internal/numbers.h"

namespace sparsefeed::clusters {
namespace {

// Scattered rows are picked from a buffer that stays in cache, not from a copy of the dataset.
constexpr size_t kWindowBytes = size_t{256} << 10;
// Reading through a gap this long costs about as much as another system call.
constexpr size_t kGapBytes = 4096;
// Where rows lie this close on average, looking for gaps costs more than it saves.
constexpr size_t kDenseBytes = 256;

using RowSpan = std::span<const Node>;

// With a constant for `row_bytes`, each copy is a move or two.
template <class Size>
void pick_rows(const uint8_t* window, Node first, RowSpan rows, Size row_bytes, uint8_t* out) {
  // Rows often come in runs of a few dozen, and several runs must be on their way at once.
  constexpr size_t kPrefetchRows = 256;
  const auto address = [&](size_t i) {
    return window + static_cast<size_t>(rows[i] - first) * row_bytes;
  };
  size_t i = 0;
  for (; i + kPrefetchRows < rows.size(); ++i) {
    __builtin_prefetch(address(i + kPrefetchRows));
    std::memcpy(out + i * row_bytes, address(i), row_bytes);
  }
  for (; i < rows.size(); ++i) std::memcpy(out + i * row_bytes, address(i), row_bytes);
}

template <size_t kBytes>
constexpr std::integral_constant<size_t, kBytes> kFixed;

// Copies `rows` out of a window that starts at row `first`.
void pick(const uint8_t* window, Node first, RowSpan rows, size_t row_bytes, uint8_t* out) {
  switch (row_bytes) {
    case 0:
      return;
    case 1:
      return pick_rows(window, first, rows, kFixed<1>, out);
    case 2:
      return pick_rows(window, first, rows, kFixed<2>, out);
    case 3:
      return pick_rows(window, first, rows, kFixed<3>, out);
    case 4:
      return pick_rows(window, first, rows, kFixed<4>, out);
    case 6:
      return pick_rows(window, first, rows, kFixed<6>, out);
    case 8:
      return pick_rows(window, first, rows, kFixed<8>, out);
    case 12:
      return pick_rows(window, first, rows, kFixed<12>, out);
    case 14:
      return pick_rows(window, first, rows, kFixed<14>, out);
    default:
      return pick_rows(window, first, rows, row_bytes, out);
  }
}

Array with_rows(DType dtype, Array::Shape shape, size_t rows) {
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
  Array result = with_rows(dataset.dtype(), dataset.shape(), rows.size());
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
    pick(window.data(), stretch.front(), stretch, row_bytes, out);
    out += stretch.size() * row_bytes;
    rows = rows.subspan(stretch.size());
  }
  return result;
}

// With no early exit the loop is vectorized, and nearly all lists are sorted.
bool is_sorted(RowSpan rows) {
  Node descents = 0;
  for (size_t i = 1; i < rows.size(); ++i) descents |= rows[i] - rows[i - 1];
  return descents >= 0;
}

}  // namespace

Array take_rows(const Array& array, const Nodes& rows) {
  Array result = with_rows(array.dtype(), array.shape(), rows.size());
  pick(array.bytes().data(), 0, rows, array.row_bytes(), result.bytes().data());
  return result;
}

Source::Source(Array array, std::string place)
    : array_(std::move(array)), place_(std::move(place)) {}

Source::Source(std::shared_ptr<const Dataset> dataset)
    : dataset_(std::move(dataset)), place_(dataset_->place()) {}

DType Source::dtype() const { return dataset_ ? dataset_->dtype() : array_.dtype(); }
const Array::Shape& Source::shape() const { return dataset_ ? dataset_->shape() : array_.shape(); }
size_t Source::row_bytes() const { return dataset_ ? dataset_->row_bytes() : array_.row_bytes(); }

void Source::require_integers(size_t rank) const {
  if (!is_integer(dtype()) || shape().size() != rank) {
    fail(ErrorKind::kDamaged, "{} is {}, and should be integers in {} dimension{}", place_,
         type_and_shape(dtype(), shape()), rank, rank == 1 ? "" : "s");
  }
}

Array Source::read() const {
  if (!dataset_) return array_;
  Array array(dtype(), shape());
  dataset_->read(0, array.bytes());
  return array;
}

Array Source::take(const Nodes& rows) const {
  if (!dataset_) return take_rows(array_, rows);
  if (is_sorted(rows)) return read_sorted_rows(*dataset_, rows);
  const auto [distinct, positions] = renumber(rows);
  return take_rows(read_sorted_rows(*dataset_, distinct), positions);
}

}  // namespace sparsefeed::clusters
