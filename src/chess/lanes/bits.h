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

// Adds up `each` for every byte that is not negative.
template <class V>
V sum_for_nonnegative_bytes(V bytes, uint64_t each) {
  return sum_bytes(look_up(V(each * kEachByte), bytes));
}

// The n-th lowest square of a set, or at least 64 if it has too few. The running totals give the
// rank, and how many squares of that rank to count back from its end.
template <class V>
V nth_square(V squares, V n) {
  const V left = subtract_bytes(repeat_low_byte(n), running_totals(count_per_byte(squares)));
  const V rank_start = sum_for_nonnegative_bytes(left, 8);
  const V later = count_per_byte(repeat_low_byte(squares >> rank_start) & V(0x0080c0e0f0f8fcfe));
  return rank_start +
         sum_for_nonnegative_bytes(add_bytes(later, repeat_low_byte(left >> rank_start)), 1);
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
