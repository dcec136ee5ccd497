// Four 64-bit lanes. Include it inside an AVX2 target region, after
// <immintrin.h>. This file says what each operation means; avx512.h follows it.
#pragma once

namespace sparsefeed::chess::lanes::avx2 {

// A yes or no per lane.
struct Mask {
  __m256i raw;

  // Bit i is lane i's.
  unsigned bits() const { return _mm256_movemask_pd(_mm256_castsi256_pd(raw)); }
};

struct Lanes {
  static constexpr int kWidth = 4;

  Lanes() = default;
  // NOLINTBEGIN(google-explicit-constructor): constants and intrinsics read best unwrapped
  Lanes(__m256i value) : raw(value) {}
  Lanes(uint64_t value) : raw(_mm256_set1_epi64x(static_cast<long long>(value))) {}
  // NOLINTEND(google-explicit-constructor)

  // Sixteen bytes for `look_up`.
  static Lanes table(uint64_t low, uint64_t high) {
    return _mm256_broadcastsi128_si256(
        _mm_set_epi64x(static_cast<long long>(high), static_cast<long long>(low)));
  }

  __m256i raw;
};

inline Lanes operator&(Lanes a, Lanes b) { return a.raw & b.raw; }
inline Lanes operator|(Lanes a, Lanes b) { return a.raw | b.raw; }
inline Lanes operator^(Lanes a, Lanes b) { return a.raw ^ b.raw; }
inline Lanes operator~(Lanes a) { return ~a.raw; }
inline Lanes operator+(Lanes a, Lanes b) { return _mm256_add_epi64(a.raw, b.raw); }
inline Lanes operator-(Lanes a, Lanes b) { return _mm256_sub_epi64(a.raw, b.raw); }

// A shift by 64 or more, or by a negative count, gives 0.
inline Lanes operator<<(Lanes a, int count) { return _mm256_slli_epi64(a.raw, count); }
inline Lanes operator>>(Lanes a, int count) { return _mm256_srli_epi64(a.raw, count); }
inline Lanes operator<<(Lanes a, Lanes counts) { return _mm256_sllv_epi64(a.raw, counts.raw); }
inline Lanes operator>>(Lanes a, Lanes counts) { return _mm256_srlv_epi64(a.raw, counts.raw); }

inline Lanes rotate(Lanes a, Lanes counts) { return a << counts | a >> (Lanes(64) - counts); }

inline Mask operator==(Lanes a, Lanes b) { return {_mm256_cmpeq_epi64(a.raw, b.raw)}; }

// Replaces each byte with the table's byte of that number, or with 0 if its top bit is set.
inline Lanes look_up(Lanes table, Lanes bytes) { return _mm256_shuffle_epi8(table.raw, bytes.raw); }

inline Lanes sum_bytes(Lanes bytes) { return _mm256_sad_epu8(bytes.raw, _mm256_setzero_si256()); }

inline Lanes add_bytes(Lanes a, Lanes b) { return _mm256_add_epi8(a.raw, b.raw); }
inline Lanes subtract_bytes(Lanes a, Lanes b) { return _mm256_sub_epi8(a.raw, b.raw); }

// Replaces each byte with the sum of it and those below it, which must fit.
inline Lanes running_totals(Lanes bytes) {
  for (const int bits : {8, 16, 32}) bytes = bytes + (bytes << bits);
  return bytes;
}

// Combines what two tables give for each byte's low and high half.
inline Lanes by_nibbles(Lanes bytes, Lanes for_low, Lanes for_high) {
  const Lanes nibble = 0x0f0f0f0f0f0f0f0f;
  return look_up(for_low, bytes & nibble) + look_up(for_high, bytes >> 4 & nibble);
}

inline Lanes count_per_byte(Lanes bits) {
  const Lanes counts = Lanes::table(0x0302020102010100, 0x0403030203020201);
  return by_nibbles(bits, counts, counts);
}

inline Lanes count(Lanes bits) { return sum_bytes(count_per_byte(bits)); }

// Reverses the bits of each byte.
inline Lanes mirror_files(Lanes bits) {
  const Lanes reversed = Lanes::table(0x0e060a020c040800, 0x0f070b030d050901);
  return by_nibbles(bits, reversed << 4, reversed);
}

}  // namespace sparsefeed::chess::lanes::avx2
