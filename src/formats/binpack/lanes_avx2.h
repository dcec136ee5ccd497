// Four 64-bit lanes. Include it inside an AVX2 target region, after <immintrin.h>.
// This file says what each operation means; lanes_avx512.h has the same ones.
#pragma once

namespace sparsefeed::formats::binpack::avx2 {

// A yes or no per lane.
struct Mask {
  __m256i raw;

  // Bit i is lane i's.
  unsigned bits() const { return _mm256_movemask_pd(_mm256_castsi256_pd(raw)); }
};

inline Mask operator&(Mask a, Mask b) { return {_mm256_and_si256(a.raw, b.raw)}; }
inline Mask operator|(Mask a, Mask b) { return {_mm256_or_si256(a.raw, b.raw)}; }
inline Mask operator~(Mask a) { return {~a.raw}; }

struct Lanes {
  using Mask = avx2::Mask;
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

  // The eight bytes at each lane's address. Four loads beat the gather instruction on most CPUs.
  static Lanes load_from(Lanes addresses) {
    const auto word = [&](int lane) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      return _mm_loadu_si64(reinterpret_cast<const void*>(addresses.raw[lane]));
    };
    return _mm256_set_m128i(_mm_unpacklo_epi64(word(2), word(3)),
                            _mm_unpacklo_epi64(word(0), word(1)));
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

// Comparisons are signed.
inline Mask operator==(Lanes a, Lanes b) { return {_mm256_cmpeq_epi64(a.raw, b.raw)}; }
inline Mask operator<(Lanes a, Lanes b) { return {_mm256_cmpgt_epi64(b.raw, a.raw)}; }
inline Mask disjoint(Lanes a, Lanes b) { return (a & b) == Lanes(0); }

// The value where the mask says yes, and 0 elsewhere; and the reverse.
inline Lanes when(Mask mask, Lanes value) { return mask.raw & value.raw; }
inline Lanes unless(Mask mask, Lanes value) { return _mm256_andnot_si256(mask.raw, value.raw); }
inline Lanes select(Mask mask, Lanes yes, Lanes no) {
  return _mm256_blendv_epi8(no.raw, yes.raw, mask.raw);
}

// These two work on the low 32 bits of each lane; the product has 64.
inline Lanes multiply32(Lanes a, Lanes b) { return _mm256_mul_epu32(a.raw, b.raw); }
inline Lanes min32(Lanes a, Lanes b) { return _mm256_min_epu32(a.raw, b.raw); }

// Replaces each byte with the table's byte of that number, or with 0 if its top bit is set.
inline Lanes look_up(Lanes table, Lanes bytes) { return _mm256_shuffle_epi8(table.raw, bytes.raw); }

inline Lanes sum_bytes(Lanes bytes) { return _mm256_sad_epu8(bytes.raw, _mm256_setzero_si256()); }

// The bytes of `values` where `bytes` is at most `limits`, and 0 elsewhere. Both must be below 128.
inline Lanes where_bytes_at_most(Lanes bytes, Lanes limits, Lanes values) {
  return _mm256_andnot_si256(_mm256_cmpgt_epi8(bytes.raw, limits.raw), values.raw);
}

// The highest set bit of a number from 1 to 255.
inline Lanes highest_bit_of_byte(Lanes byte) {
  const Lanes low = look_up(Lanes::table(0x0404040402020100, 0x0808080808080808), byte);
  const Lanes high = look_up(Lanes::table(0x4040404020201000, 0x8080808080808080), byte >> 4);
  return _mm256_max_epu8(low.raw, high.raw);
}

}  // namespace sparsefeed::formats::binpack::avx2
