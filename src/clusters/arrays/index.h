#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace sparsefeed::clusters {

// No index at all, which is not the same as an empty list.
struct Everything {};

// Positions in the order wanted. None counts from the end.
using IndexList = std::vector<int64_t>;

// As in Python, except that a bound outside the rows is an error.
struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};

// One byte per row; any but 0 keeps it.
struct Mask {
  std::vector<uint8_t> keep;
};

using Index = std::variant<Everything, IndexList, Slice, Mask>;

}  // namespace sparsefeed::clusters
