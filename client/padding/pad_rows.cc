// The fast twin of the Python client's _positions/padding.py, which loads it with ctypes. It needs
// no library but libc, so it fits into any process.
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "padding_run.h"

namespace {

using sparsefeed::client::detail::kRun;
using sparsefeed::client::detail::write_run;

constexpr size_t kMostBlocks = 8;
constexpr size_t kMostWidth = kMostBlocks * UINT8_MAX;
// Rows that take more than this in all would not stay in the CPU's cache anyway.
constexpr size_t kCachedBytes = size_t{8} << 20;

// An ordinary store would first read the memory that it replaces, which doubles the time.
void copy_past_cache(const int32_t* row, size_t width, int32_t* out) {
#ifdef __x86_64__
  size_t i = 0;
  for (; i < width && reinterpret_cast<uintptr_t>(out + i) % 16 != 0; ++i)
    _mm_stream_si32(out + i, row[i]);
  // Unrolled, the stores run far enough ahead for the next row to be made while they finish.
#pragma GCC unroll 8
  for (; i + 4 <= width; i += 4) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(out + i),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(row + i)));
  }
  for (; i < width; ++i) _mm_stream_si32(out + i, row[i]);
#else
  std::copy_n(row, width, out);
#endif
}

// Other threads must see all that copy_past_cache has stored.
void finish_copies() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace

// Pads one side's rows with -1. Each goes to its place in `out`, or in `other_out` if it is
// `swapped`, which may be null. False if the counts do not fit the indices or the width.
// A client may find another release's library, so the name changes whenever the arguments do.
extern "C" [[gnu::visibility("default")]] bool sparsefeed_pad_rows_1(
    const uint16_t* indices, size_t total, const uint8_t* counts, size_t rows, size_t blocks,
    const int32_t* offsets, const bool* swapped, size_t width, int32_t* out, int32_t* other_out) {
  if (width > kMostWidth) return false;
  const bool bypasses_cache = rows * width * sizeof(int32_t) > kCachedBytes;
  // Rows that bypass the cache are made here, where most of the padding is in place already.
  std::array<int32_t, kMostWidth> draft;
  size_t used_of_draft = width;
  for (size_t number = 0; number < rows; ++number) {
    int32_t* const place =
        (swapped != nullptr && swapped[number] ? other_out : out) + number * width;
    int32_t* const row = bypasses_cache ? draft.data() : place;
    size_t length = 0;
    size_t written = 0;
    for (size_t block = 0; block < blocks; ++block) {
      const size_t count = *counts++;
      if (count > total || length + count > width) return false;
      const size_t whole_runs = std::max(kRun, (count + kRun - 1) / kRun * kRun);
      if (whole_runs <= total && length + whole_runs <= width) {
        for (size_t i = 0; i < whole_runs; i += kRun)
          write_run(indices + i, count - i, offsets[block], -1, row + length + i);
        written = length + whole_runs;
      } else {
        for (size_t i = 0; i < count; ++i) row[length + i] = indices[i] + offsets[block];
        written = length + count;
      }
      length += count;
      indices += count;
      total -= count;
    }
    const size_t end = bypasses_cache ? std::exchange(used_of_draft, length) : width;
    if (written < end) std::fill(row + written, row + end, -1);
    if (bypasses_cache) copy_past_cache(row, width, place);
  }
  finish_copies();
  return true;
}
