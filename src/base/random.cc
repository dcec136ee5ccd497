#include "base/random.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <random>

namespace sparsefeed {
namespace {

// Halves of a few bits mix slowly, and would favour some orders of a short list.
constexpr int kSmallestHalfBits = 4;
constexpr int kRounds = 8;

}  // namespace

uint64_t fresh_seed() {
  std::random_device entropy;
  return uint64_t{entropy()} << 32 | entropy();
}

Permutation::Permutation(uint64_t size, uint64_t key)
    : size_(size),
      key_(key),
      half_bits_(
          std::max(kSmallestHalfBits, (static_cast<int>(std::bit_width(size - 1)) + 1) / 2)) {}

uint64_t Permutation::operator[](uint64_t index) const {
  assert(index < size_);
  const uint64_t half_mask = (uint64_t{1} << half_bits_) - 1;
  do {
    uint64_t left = index >> half_bits_;
    uint64_t right = index & half_mask;
    for (int round = 0; round < kRounds; ++round) {
      left = std::exchange(right, left ^ (make_key(key_, round, right) & half_mask));
    }
    index = (left << half_bits_) | right;
  } while (index >= size_);
  return index;
}

}  // namespace sparsefeed
