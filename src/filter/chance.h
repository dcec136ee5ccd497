// Probabilities in fixed point and the draws that they are held against. docs/order.md defines
// both.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sparsefeed::filter {

// A probability in units of 2^-31.
using Chance = uint32_t;

inline constexpr Chance kCertain = Chance{1} << 31;

constexpr Chance to_chance(double probability) {
  return static_cast<Chance>(std::clamp(probability, 0.0, 1.0) * kCertain);
}

constexpr Chance both(Chance a, Chance b) { return static_cast<Chance>(uint64_t{a} * b >> 31); }

// The draw needs only 32-bit multiplies, which AVX2 has per lane.
inline constexpr uint32_t kDrawStep = 0x9e3779b9;
inline constexpr uint32_t kDrawFirstFactor = 0x21f0aaad;
inline constexpr uint32_t kDrawSecondFactor = 0x735a2d97;

// Uniform below kCertain. An entry is kept when its draw is below its chance.
constexpr Chance draw(uint64_t key, uint32_t ordinal) {
  uint32_t x = static_cast<uint32_t>(key) + ordinal * kDrawStep;
  x = (x ^ x >> 16) * kDrawFirstFactor;
  x ^= static_cast<uint32_t>(key >> 32);
  x = (x ^ x >> 15) * kDrawSecondFactor;
  return x >> 1;
}

}  // namespace sparsefeed::filter
