#include <algorithm>
#include <vector>

#include "sparsefeed/client.h"

namespace sparsefeed::client {
namespace {

// Most blocks have fewer features, so that a row is written without a loop to mispredict.
constexpr size_t kRun = 32;
// Rows are padded this many at a time, and are still in the cache when their features come.
constexpr size_t kRowsAtOnce = 64;

// Writes a whole run: `count` features, and padding after them.
template <class T, class From>
void write_run(const From* __restrict features, size_t count, T offset, T padding,
               T* __restrict out) {
  const auto real = static_cast<int32_t>(count);
  // Unrolled any sooner, it would be vectorized badly.
#pragma GCC unroll 4
  for (int32_t i = 0; i < static_cast<int32_t>(kRun); ++i) {
    const T feature = static_cast<T>(features[i]) + offset;
    out[i] = i < real ? feature : padding;
  }
}

// `offsets` are added to the features, block by block.
template <class T, class From>
void pad(const Batch& batch, std::span<const From> features, std::span<const uint32_t> offsets,
         T padding, std::span<T> out) {
  const size_t width = batch.width;
  if (out.size() != batch.size() * width) {
    throw Error(
        Error::Code::kInvalidArgument,
        "the buffer has room for " + std::to_string(out.size()) + " numbers, not size() * width");
  }
  const uint8_t* next_count = batch.counts.data();
  for (size_t row = 0; row < batch.size(); ++row) {
    if (width > kRun && row % kRowsAtOnce == 0) {
      std::fill_n(out.data() + row * width, std::min(kRowsAtOnce, batch.size() - row) * width,
                  padding);
    }
    const size_t end = (row + 1) * width;
    size_t place = row * width;
    for (const uint32_t block_offset : offsets) {
      const auto offset = static_cast<T>(block_offset);
      const size_t count = *next_count++;
      if (place + count > end || count > features.size()) {
        throw Error(Error::Code::kServer, "a batch's counts do not fit its indices");
      }
      if (count + kRun <= std::min(features.size(), out.size() - place)) {
        write_run(features.data(), count, offset, padding, &out[place]);
        for (size_t i = kRun; i < count; i += kRun)
          write_run(&features[i], count - i, offset, padding, &out[place + i]);
      } else {
        for (size_t i = 0; i < count; ++i) out[place + i] = static_cast<T>(features[i]) + offset;
        std::fill(out.data() + place + count, out.data() + end, padding);
      }
      place += count;
      features = features.subspan(count);
    }
  }
}

#ifdef __x86_64__
[[gnu::target("avx2"), gnu::flatten]] void pad_with_avx2(const Batch& batch,
                                                         std::span<const uint16_t> indices,
                                                         std::span<int32_t> out) {
  pad(batch, indices, batch.block_offsets, -1, out);
}
#endif

void pad_indices(const Batch& batch, std::span<const uint16_t> indices, std::span<int32_t> out) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return pad_with_avx2(batch, indices, out);
#endif
  pad(batch, indices, batch.block_offsets, -1, out);
}

}  // namespace

void Batch::pad_first_rows(std::span<int32_t> out) const {
  pad_indices(*this, first_indices, out);
}

void Batch::pad_second_rows(std::span<int32_t> out) const {
  pad_indices(*this, second_indices, out);
}

void Batch::pad_values(std::span<float> out) const {
  const std::vector<uint8_t> ones(values.empty() ? first_indices.size() : 0, 1);
  pad<float, uint8_t>(*this, values.empty() ? ones : values,
                      std::vector<uint32_t>(block_offsets.size()), 0, out);
}

}  // namespace sparsefeed::client
