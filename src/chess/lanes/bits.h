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

// Sets one lane of a vector that is in memory.
template <class T>
void set(auto& vector, int lane, std::type_identity_t<T> value) {
  std::memcpy(reinterpret_cast<char*>(&vector) + sizeof(T) * lane, &value, sizeof(T));
}

}  // namespace sparsefeed::chess::lanes
