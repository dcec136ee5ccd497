#include "clusters/arrays/pick.h"

#include <algorithm>
#include <cstring>

namespace sparsefeed::clusters {
namespace {

constexpr size_t kLineBytes = 64;

template <size_t kBytes>
using Fixed = std::integral_constant<size_t, kBytes>;

// With a constant for the size, each copy is a move or two.
template <size_t kRowsEach, class Size>
void pick_sized(const Table& table, RowSpan rows, Size row_bytes, uint8_t* out) {
  // Rows often come in runs of a few dozen, and several runs must be on their way at once.
  constexpr size_t kRowsAhead = 256;
  // The address is kept as a number, since row 0 may lie outside the table.
  const uintptr_t origin = reinterpret_cast<uintptr_t>(table.start) - table.first * row_bytes;
  const auto address = [=](size_t i) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const uint8_t*>(origin + static_cast<uint32_t>(rows[i]) * row_bytes);
  };
  const size_t bytes = kRowsEach * row_bytes;
  const size_t with_prefetch = rows.size() - std::min(rows.size(), kRowsAhead);
  for (size_t i = 0; i < rows.size() - with_prefetch; ++i) __builtin_prefetch(address(i));
#pragma GCC unroll 8
  for (size_t i = 0; i < with_prefetch; ++i) {
    __builtin_prefetch(address(i + kRowsAhead));
    // A longer row often ends in the next line.
    if (bytes >= 12) __builtin_prefetch(address(i + kRowsAhead) + bytes - 1);
    std::memcpy(out + i * bytes, address(i), bytes);
  }
  for (size_t i = with_prefetch; i < rows.size(); ++i)
    std::memcpy(out + i * bytes, address(i), bytes);
}

template <size_t kRowsEach, size_t... kCommonSizes>
void pick(const Table& table, RowSpan rows, uint8_t* out) {
  const auto pick_if = [&](auto size) {
    if (table.row_bytes == size) pick_sized<kRowsEach>(table, rows, size, out);
    return table.row_bytes == size;
  };
  if (table.row_bytes != 0 && !(pick_if(Fixed<kCommonSizes>()) || ...)) pick_if(table.row_bytes);
}

}  // namespace

void pick_rows(const Table& table, RowSpan rows, uint8_t* out) {
  pick<1, 1, 2, 3, 4, 6, 8, 12, 14>(table, rows, out);
}

void pick_pairs(const Table& table, RowSpan rows, uint8_t* out) {
  pick<2, 2, 4, 8>(table, rows, out);
}

void pick_runs(const Table& table, RowSpan bounds, uint8_t* out) {
  constexpr size_t kBoundsAhead = 32;
  // The CPU sees a longer run coming by itself.
  constexpr size_t kMostBytesAhead = 8 * kLineBytes;
  const auto run = [&](size_t i) {
    return std::span(table.start + (bounds[i] - table.first) * table.row_bytes,
                     (bounds[i + 1] - bounds[i]) * table.row_bytes);
  };
  for (size_t i = 0; i < bounds.size(); i += 2) {
    if (i + kBoundsAhead < bounds.size()) {
      const std::span ahead = run(i + kBoundsAhead);
      for (size_t byte = 0; byte < std::min(ahead.size(), kMostBytesAhead); byte += kLineBytes)
        __builtin_prefetch(&ahead[byte]);
      if (!ahead.empty()) __builtin_prefetch(&ahead.back());
    }
    out = std::copy(run(i).begin(), run(i).end(), out);
  }
}

}  // namespace sparsefeed::clusters
