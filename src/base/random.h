// Randomness that is a pure function of a key, and the same on every machine. Saved streams depend
// on every bit of it: docs/order.md defines it, and it cannot change.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace sparsefeed {

inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

// SplitMix64's finalizer.
constexpr uint64_t mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// Folds integers into one key. Order matters.
template <class... Parts>
constexpr uint64_t make_key(Parts... parts) {
  uint64_t key = 0;
  ((key = mix(key + kGoldenGamma + static_cast<uint64_t>(parts))), ...);
  return key;
}

// The exception: different on every call, from the operating system.
uint64_t fresh_seed();

// The SplitMix64 sequence that starts from a key.
class Random {
 public:
  explicit constexpr Random(uint64_t key) : state_(key) {}

  constexpr uint64_t next() { return mix(state_ += kGoldenGamma); }

  // A number in [0, bound). Its bias, under bound / 2^64, is not worth a rejection loop.
  constexpr uint64_t below(uint64_t bound) {
    return static_cast<uint64_t>((static_cast<__uint128_t>(next()) * bound) >> 64);
  }

 private:
  uint64_t state_;
};

// Fisher-Yates, from the front.
template <class T>
void shuffle(std::span<T> items, uint64_t key) {
  Random random(key);
  // In a long list every partner is a miss in the cache, so they are drawn and fetched in bursts.
  std::array<size_t, 128> partners;
  for (size_t first = 1; first < items.size(); first += partners.size()) {
    const size_t count = std::min(partners.size(), items.size() - first);
    for (size_t i = 0; i < count; ++i) {
      partners[i] = random.below(first + i + 1);
      __builtin_prefetch(&items[partners[i]], /*rw=*/0, /*locality=*/1);  // NOLINT(*-multi-level-*)
    }
    for (size_t i = 0; i < count; ++i) std::swap(items[first + i], items[partners[i]]);
  }
}

// A keyed permutation of [0, size) that is computed and not stored: a Feistel network on the next
// even power of two, applied until it lands inside.
class Permutation {
 public:
  Permutation(uint64_t size, uint64_t key);

  uint64_t operator[](uint64_t index) const;

 private:
  uint64_t size_;
  uint64_t key_;
  int half_bits_;
};

}  // namespace sparsefeed
