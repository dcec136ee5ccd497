#include <algorithm>
#include <array>
#include <cstring>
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
void write_run(const From* features, size_t count, T offset, T padding, T* out) {
  std::array<T, kRun> run;
  const auto real = static_cast<int32_t>(count);
  for (int32_t i = 0; i < static_cast<int32_t>(kRun); ++i) {
    const T feature = static_cast<T>(features[i]) + offset;
    run[i] = i < real ? feature : padding;
  }
  std::memcpy(out, run.data(), sizeof(run));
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
    if (row % kRowsAtOnce == 0)
      std::fill_n(out.data() + row * width, std::min(kRowsAtOnce, batch.size() - row) * width,
                  padding);
    size_t place = row * width;
    for (const uint32_t block_offset : offsets) {
      const auto offset = static_cast<T>(block_offset);
      const size_t count = *next_count++;
      if (place + count > (row + 1) * width || count > features.size()) {
        throw Error(Error::Code::kServer, "a batch's counts do not fit its indices");
      }
      if (count + kRun <= std::min(features.size(), out.size() - place)) {
        for (size_t i = 0; i < count; i += kRun)
          write_run(&features[i], count - i, offset, padding, &out[place + i]);
      } else {
        for (size_t i = 0; i < count; ++i) out[place + i] = static_cast<T>(features[i]) + offset;
      }
      place += count;
      features = features.subspan(count);
    }
  }
}

}  // namespace

void Batch::pad_first_rows(std::span<int32_t> out) const {
  pad<int32_t, uint16_t>(*this, first_indices, block_offsets, -1, out);
}

void Batch::pad_second_rows(std::span<int32_t> out) const {
  pad<int32_t, uint16_t>(*this, second_indices, block_offsets, -1, out);
}

void Batch::pad_values(std::span<float> out) const {
  const std::vector<uint8_t> ones(values.empty() ? first_indices.size() : 0, 1);
  pad<float, uint8_t>(*this, values.empty() ? ones : values,
                      std::vector<uint32_t>(block_offsets.size()), 0, out);
}

}  // namespace sparsefeed::client
