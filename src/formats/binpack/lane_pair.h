// Two vectors as one lane type, with the operations of lanes_avx2.h. Include it inside a target
// region.
//
// Decoding is a chain of dependent instructions, longer than the CPU looks ahead. A pair
// interleaves two such chains, instruction by instruction.
#pragma once

namespace sparsefeed::formats::binpack::lanes {

template <class V>
struct MaskPair {
  unsigned bits() const { return low.bits() | high.bits() << V::kWidth; }

  MaskPair operator&(MaskPair b) const { return {low & b.low, high & b.high}; }
  MaskPair operator|(MaskPair b) const { return {low | b.low, high | b.high}; }
  MaskPair operator~() const { return {~low, ~high}; }

  typename V::Mask low;
  typename V::Mask high;
};

template <class V>
struct Pair {
  using Mask = MaskPair<V>;
  static constexpr int kWidth = 2 * V::kWidth;

  Pair() = default;
  Pair(V first, V second) : low(first), high(second) {}
  Pair(uint64_t value) : low(value), high(value) {}  // NOLINT(google-explicit-constructor)

  static Pair table(uint64_t a, uint64_t b) { return {V::table(a, b), V::table(a, b)}; }
  static Pair load_from(Pair a) { return {V::load_from(a.low), V::load_from(a.high)}; }

  uint64_t get(int lane) const {
    uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(this) + sizeof(value) * lane, sizeof(value));
    return value;
  }
  void set(int lane, uint64_t value) {
    std::memcpy(reinterpret_cast<char*>(this) + sizeof(value) * lane, &value, sizeof(value));
  }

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

template <class V>
MaskPair<V> disjoint(Pair<V> a, Pair<V> b) {
  return {disjoint(a.low, b.low), disjoint(a.high, b.high)};
}

template <class V>
Pair<V> when(MaskPair<V> a, Pair<V> b) {
  return {when(a.low, b.low), when(a.high, b.high)};
}

template <class V>
Pair<V> unless(MaskPair<V> a, Pair<V> b) {
  return {unless(a.low, b.low), unless(a.high, b.high)};
}

template <class V>
Pair<V> select(MaskPair<V> a, Pair<V> b, Pair<V> c) {
  return {select(a.low, b.low, c.low), select(a.high, b.high, c.high)};
}

template <class V>
Pair<V> multiply32(Pair<V> a, Pair<V> b) {
  return {multiply32(a.low, b.low), multiply32(a.high, b.high)};
}

template <class V>
Pair<V> min32(Pair<V> a, Pair<V> b) {
  return {min32(a.low, b.low), min32(a.high, b.high)};
}

template <class V>
Pair<V> look_up(Pair<V> a, Pair<V> b) {
  return {look_up(a.low, b.low), look_up(a.high, b.high)};
}

template <class V>
Pair<V> sum_bytes(Pair<V> a) {
  return {sum_bytes(a.low), sum_bytes(a.high)};
}

template <class V>
Pair<V> where_bytes_at_most(Pair<V> a, Pair<V> b, Pair<V> c) {
  return {where_bytes_at_most(a.low, b.low, c.low), where_bytes_at_most(a.high, b.high, c.high)};
}

template <class V>
Pair<V> highest_bit_of_byte(Pair<V> a) {
  return {highest_bit_of_byte(a.low), highest_bit_of_byte(a.high)};
}

}  // namespace sparsefeed::formats::binpack::lanes
