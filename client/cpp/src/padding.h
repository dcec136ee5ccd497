#pragma once

#include <span>
#include <vector>

#include "sparsefeed/client.h"

namespace sparsefeed::client::detail {

// The arrays of a batch's first rows, or of its second.
struct Side {
  static Side first(const Batch& batch);
  static Side second(const Batch& batch);

  size_t total() const { return indices.size() + wide_indices.size(); }

  std::span<const uint8_t> counts;
  std::span<const uint8_t> values;
  std::span<const uint16_t> indices;
  std::span<const uint32_t> wide_indices;
};

// As Batch::pad_first_rows, for either side. If `out` still holds padded rows of the same shape,
// `lengths` says how long they are, and the padding past that is left as it is. Else it is empty.
// It is brought up to date.
void pad_indices(const Batch& batch, const Side& side, std::span<int32_t> out,
                 std::vector<uint32_t>& lengths);

}  // namespace sparsefeed::client::detail
