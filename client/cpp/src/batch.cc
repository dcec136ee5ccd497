#include <algorithm>

#include "sparsefeed/client.h"

namespace sparsefeed::client {
namespace {

// `convert(i, offset)` gives the i-th feature of the batch, in the block with that offset.
template <class T, class Convert>
void pad(const Batch& batch, std::span<T> out, T padding, const Convert& convert) {
  if (out.size() != batch.size() * batch.width) {
    throw Error(
        Error::Code::kInvalidArgument,
        "the buffer has room for " + std::to_string(out.size()) + " numbers, not size() * width");
  }
  const size_t blocks = batch.block_offsets.size();
  size_t feature = 0;
  for (size_t row = 0; row < batch.size(); ++row) {
    T* next = &out[row * batch.width];
    T* const end = next + batch.width;
    for (size_t block = 0; block < blocks; ++block) {
      const size_t count = batch.counts[row * blocks + block];
      if (count > static_cast<size_t>(end - next) || feature + count > batch.first_indices.size()) {
        throw Error(Error::Code::kServer, "a batch's counts do not fit its indices");
      }
      const uint32_t offset = batch.block_offsets[block];
      for (size_t i = 0; i < count; ++i) next[i] = convert(feature + i, offset);
      next += count;
      feature += count;
    }
    std::fill(next, end, padding);
  }
}

void pad_indices(const Batch& batch, std::span<const uint16_t> indices, std::span<int32_t> out) {
  pad(batch, out, -1,
      [indices](size_t i, uint32_t offset) { return static_cast<int32_t>(indices[i] + offset); });
}

}  // namespace

void Batch::pad_first_rows(std::span<int32_t> out) const { pad_indices(*this, first_indices, out); }
void Batch::pad_second_rows(std::span<int32_t> out) const {
  pad_indices(*this, second_indices, out);
}

void Batch::pad_values(std::span<float> out) const {
  pad(*this, out, 0.0F, [given = values](size_t i, uint32_t) {
    return given.empty() ? 1.0F : static_cast<float>(given[i]);
  });
}

}  // namespace sparsefeed::client
