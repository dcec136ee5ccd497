// Bit operations on one bitboard per lane. V is a lane type; include this inside its target region.
#pragma once

namespace sparsefeed::chess::lanes {

inline constexpr uint64_t kEachByte = 0x0101010101010101;

template <class V>
V repeat_low_byte(V value) {
  return look_up(value, V::table(0, 8 * kEachByte));
}

// Reverses the bytes.
template <class V>
V mirror_ranks(V value) {
  return look_up(value, V::table(0x0001020304050607, 0x08090a0b0c0d0e0f));
}

// Left for a positive count, right for a negative one.
template <class V>
V shift(V value, V count) {
  return value << count | value >> (V(0) - count);
}

// The n-th lowest square of a set. It finds the rank from the running totals, then the file from
// the totals within that rank.
template <class V>
V nth_square(V squares, V n) {
  const V before = totals_before(count_per_byte(squares));
  const V rank_start =
      sum_bytes(where_bytes_at_most(before, repeat_low_byte(n), V(8 * kEachByte << 8)));
  const V in_rank = count_per_byte(repeat_low_byte(squares >> rank_start) & V(0xff7f3f1f0f070301));
  const V rest = repeat_low_byte(n - (before >> rank_start));
  return rank_start + sum_bytes(where_bytes_at_most(in_rank, rest, V(kEachByte)));
}

// One lane of a vector that is in memory, as a T.
template <class T>
T get(const auto& vector, int lane) {
  T value = 0;
  std::memcpy(&value, reinterpret_cast<const char*>(&vector) + sizeof(T) * lane, sizeof(T));
  return value;
}

template <class T>
void set(auto& vector, int lane, std::type_identity_t<T> value) {
  std::memcpy(reinterpret_cast<char*>(&vector) + sizeof(T) * lane, &value, sizeof(T));
}

}  // namespace sparsefeed::chess::lanes
