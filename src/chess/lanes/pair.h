// Two vectors as one lane type, with the operations of avx2.h. Include it inside a target
// region.
//
// Decoding is a chain of dependent instructions, longer than the CPU looks ahead. A pair
// interleaves two such chains, instruction by instruction.
#pragma once

namespace sparsefeed::chess::lanes {

template <class V>
struct MaskPair {
  MaskPair operator&(MaskPair b) const { return {low & b.low, high & b.high}; }
  MaskPair operator|(MaskPair b) const { return {low | b.low, high | b.high}; }
  MaskPair operator~() const { return {~low, ~high}; }

  typename V::Mask low;
  typename V::Mask high;
};

template <class V>
struct Pair {
  using Mask = MaskPair<V>;
  using Numbers = typename V::Numbers;
  static constexpr int kWidth = 2 * V::kWidth;

  Pair() = default;
  Pair(V first, V second) : low(first), high(second) {}
  Pair(uint64_t value) : low(value), high(value) {}  // NOLINT(google-explicit-constructor)

  explicit Pair(Numbers numbers) : low(widen_low(numbers)), high(widen_high(numbers)) {}

  static Pair table(uint64_t a, uint64_t b) { return {V::table(a, b), V::table(a, b)}; }
  static Pair load_from(Pair a) { return {V::load_from(a.low), V::load_from(a.high)}; }

  Pair operator&(Pair b) const { return {low & b.low, high & b.high}; }
  Pair operator|(Pair b) const { return {low | b.low, high | b.high}; }
  Pair operator^(Pair b) const { return {low ^ b.low, high ^ b.high}; }
  Pair operator+(Pair b) const { return {low + b.low, high + b.high}; }
  Pair operator-(Pair b) const { return {low - b.low, high - b.high}; }
  Pair operator<<(Pair b) const { return {low << b.low, high << b.high}; }
  Pair operator>>(Pair b) const { return {low >> b.low, high >> b.high}; }
  Pair operator<<(int count) const { return {low << count, high << count}; }
  Pair operator>>(int count) const { return {low >> count, high >> count}; }
  Pair operator~() const { return {~low, ~high}; }
  Mask operator==(Pair b) const { return {low == b.low, high == b.high}; }
  Mask operator<(Pair b) const { return {low < b.low, high < b.high}; }

  V low;
  V high;
};

template <template <class> class Both, class V>
auto narrow(Both<V> a) {
  return narrow(a.low, a.high);
}

// Applies an operation to the low halves of its arguments, and to the high ones.
// NOLINTBEGIN(bugprone-macro-parentheses): they are names
#define SPARSEFEED_ON_BOTH_HALVES(Result, operation)                    \
  template <class V, template <class> class... Both>                    \
  Result<V> operation(Both<V>... arguments) {                           \
    return {operation(arguments.low...), operation(arguments.high...)}; \
  }
// NOLINTEND(bugprone-macro-parentheses)

SPARSEFEED_ON_BOTH_HALVES(MaskPair, disjoint)
SPARSEFEED_ON_BOTH_HALVES(MaskPair, holds)
SPARSEFEED_ON_BOTH_HALVES(Pair, rotate)
SPARSEFEED_ON_BOTH_HALVES(Pair, when)
SPARSEFEED_ON_BOTH_HALVES(Pair, select)
SPARSEFEED_ON_BOTH_HALVES(Pair, look_up)
SPARSEFEED_ON_BOTH_HALVES(Pair, sum_bytes)
SPARSEFEED_ON_BOTH_HALVES(Pair, add_bytes)
SPARSEFEED_ON_BOTH_HALVES(Pair, subtract_bytes)
SPARSEFEED_ON_BOTH_HALVES(Pair, running_totals)
SPARSEFEED_ON_BOTH_HALVES(Pair, count_per_byte)
SPARSEFEED_ON_BOTH_HALVES(Pair, count)
SPARSEFEED_ON_BOTH_HALVES(Pair, mirror_files)
SPARSEFEED_ON_BOTH_HALVES(Pair, width_of)

#undef SPARSEFEED_ON_BOTH_HALVES

}  // namespace sparsefeed::chess::lanes
