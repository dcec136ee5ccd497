#pragma once

#include <cstddef>
#include <cstdint>

namespace sparsefeed::client::detail {

// Most blocks have fewer features, so that a row is written without a loop to mispredict.
inline constexpr size_t kRun = 32;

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

}  // namespace sparsefeed::client::detail
