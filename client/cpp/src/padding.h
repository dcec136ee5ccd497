#pragma once

#include <span>
#include <vector>

#include "sparsefeed/client.h"

namespace sparsefeed::client::detail {

// As Batch::pad_first_rows, for either side's indices. If `out` still holds padded rows of the same
// shape, `lengths` says how long they are, and the padding past that is left as it is. Else it is
// empty. It is brought up to date.
void pad_indices(const Batch& batch, std::span<const uint16_t> indices, std::span<int32_t> out,
                 std::vector<uint32_t>& lengths);

}  // namespace sparsefeed::client::detail
