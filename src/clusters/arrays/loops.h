// Helpers that let the compiler vectorize passes over long lists.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/cpu.h"

namespace sparsefeed::clusters {

bool loops_use_avx2();

#ifdef __x86_64__
template <class Loop>
[[gnu::target(SPARSEFEED_AVX2), gnu::flatten]] auto run_with_avx2(Loop loop) {
  return loop();
}
#endif

// Runs a loop over `count` values as it was built for this CPU. Baseline x86-64 has no count of
// bits and no vector minimum, and half the width.
template <class Loop>
auto run_loop([[maybe_unused]] size_t count, Loop loop) {
#ifdef __x86_64__
  constexpr size_t kWorthAsking = 512;
  if (count >= kWorthAsking && loops_use_avx2()) return run_with_avx2(loop);
#endif
  return loop();
}

// Calls `visit(i)`, ascending, for each i below `count` for which `holds(i)`. The tests go 64 at a
// time into a mask, so that they can be vectorized and none waits for a branch on the one before.
void for_each_where(size_t count, const auto& holds, const auto& visit) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kLowBitsToTopByte = 0x0102040810204080;
  std::array<uint8_t, 64> flags;
  size_t first = 0;
  for (; first + flags.size() <= count; first += flags.size()) {
    for (size_t i = 0; i < flags.size(); ++i) flags[i] = holds(first + i);
    uint64_t mask = 0;
    for (const uint64_t eight : std::bit_cast<std::array<uint64_t, 8>>(flags))
      mask = mask >> 8 | (eight * kLowBitsToTopByte & uint64_t{0xff} << 56);
    for (; mask != 0; mask &= mask - 1) visit(first + std::countr_zero(mask));
  }
  for (; first < count; ++first) {
    if (holds(first)) visit(first);
  }
}

}  // namespace sparsefeed::clusters
