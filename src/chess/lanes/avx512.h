// Eight 64-bit lanes. Include it inside an AVX-512 target region, after
// <immintrin.h>. avx2.h says what each operation means.
#pragma once

namespace sparsefeed::chess::lanes::avx512 {

struct Mask {
  __mmask8 raw;
};

struct Lanes {
  static constexpr int kWidth = 8;

  Lanes() = default;
  // NOLINTBEGIN(google-explicit-constructor): constants and intrinsics read best unwrapped
  Lanes(__m512i value) : raw(value) {}
  Lanes(uint64_t value) : raw(_mm512_set1_epi64(static_cast<long long>(value))) {}
  // NOLINTEND(google-explicit-constructor)

  static Lanes table(uint64_t low, uint64_t high) {
    const auto a = static_cast<long long>(low);
    const auto b = static_cast<long long>(high);
    return _mm512_set4_epi64(b, a, b, a);
  }

  __m512i raw;
};

inline Lanes operator&(Lanes a, Lanes b) { return a.raw & b.raw; }
inline Lanes operator|(Lanes a, Lanes b) { return a.raw | b.raw; }
inline Lanes operator^(Lanes a, Lanes b) { return a.raw ^ b.raw; }
inline Lanes operator~(Lanes a) { return ~a.raw; }
inline Lanes operator-(Lanes a, Lanes b) { return _mm512_sub_epi64(a.raw, b.raw); }

inline Lanes operator>>(Lanes a, int count) { return _mm512_srli_epi64(a.raw, count); }
inline Lanes operator<<(Lanes a, Lanes counts) { return _mm512_sllv_epi64(a.raw, counts.raw); }
inline Lanes operator>>(Lanes a, Lanes counts) { return _mm512_srlv_epi64(a.raw, counts.raw); }

inline Mask holds(Lanes set, Lanes one_bit) {
  return {_mm512_test_epi64_mask(set.raw, one_bit.raw)};
}

// The value where the mask says yes, and 0 elsewhere.
inline Lanes when(Mask mask, Lanes value) { return _mm512_maskz_mov_epi64(mask.raw, value.raw); }
inline Lanes select(Mask mask, Lanes yes, Lanes no) {
  return _mm512_mask_mov_epi64(no.raw, mask.raw, yes.raw);
}

inline Lanes look_up(Lanes table, Lanes bytes) { return _mm512_shuffle_epi8(table.raw, bytes.raw); }

inline Lanes add_bytes(Lanes a, Lanes b) { return _mm512_add_epi8(a.raw, b.raw); }
inline Lanes subtract_bytes(Lanes a, Lanes b) { return _mm512_sub_epi8(a.raw, b.raw); }

inline Lanes count(Lanes bits) { return _mm512_popcnt_epi64(bits.raw); }

inline Lanes mirror_files(Lanes bits) {
  return _mm512_gf2p8affine_epi64_epi8(bits.raw, Lanes(0x8040201008040201).raw, 0);
}

}  // namespace sparsefeed::chess::lanes::avx512
