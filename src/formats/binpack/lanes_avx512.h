// Eight 64-bit lanes. Include it inside an AVX-512 target region, after <immintrin.h>.
// lanes_avx2.h says what each operation means.
#pragma once

namespace sparsefeed::formats::binpack::avx512 {

struct Mask {
  __mmask8 raw;

  unsigned bits() const { return raw; }
};

inline Mask operator&(Mask a, Mask b) { return {_kand_mask8(a.raw, b.raw)}; }
inline Mask operator|(Mask a, Mask b) { return {_kor_mask8(a.raw, b.raw)}; }
inline Mask operator~(Mask a) { return {_knot_mask8(a.raw)}; }

struct Lanes {
  using Mask = avx512::Mask;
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

  static Lanes load_from(Lanes addresses) {
    return _mm512_i64gather_epi64(addresses.raw, nullptr, 1);
  }

  __m512i raw;
};

inline Lanes operator&(Lanes a, Lanes b) { return a.raw & b.raw; }
inline Lanes operator|(Lanes a, Lanes b) { return a.raw | b.raw; }
inline Lanes operator^(Lanes a, Lanes b) { return a.raw ^ b.raw; }
inline Lanes operator~(Lanes a) { return ~a.raw; }
inline Lanes operator+(Lanes a, Lanes b) { return _mm512_add_epi64(a.raw, b.raw); }
inline Lanes operator-(Lanes a, Lanes b) { return _mm512_sub_epi64(a.raw, b.raw); }

inline Lanes operator<<(Lanes a, int count) { return _mm512_slli_epi64(a.raw, count); }
inline Lanes operator>>(Lanes a, int count) { return _mm512_srli_epi64(a.raw, count); }
inline Lanes operator<<(Lanes a, Lanes counts) { return _mm512_sllv_epi64(a.raw, counts.raw); }
inline Lanes operator>>(Lanes a, Lanes counts) { return _mm512_srlv_epi64(a.raw, counts.raw); }

inline Mask operator==(Lanes a, Lanes b) { return {_mm512_cmpeq_epi64_mask(a.raw, b.raw)}; }
inline Mask operator<(Lanes a, Lanes b) { return {_mm512_cmplt_epi64_mask(a.raw, b.raw)}; }
inline Mask disjoint(Lanes a, Lanes b) { return {_mm512_testn_epi64_mask(a.raw, b.raw)}; }

inline Lanes when(Mask mask, Lanes value) { return _mm512_maskz_mov_epi64(mask.raw, value.raw); }
inline Lanes select(Mask mask, Lanes yes, Lanes no) {
  return _mm512_mask_mov_epi64(no.raw, mask.raw, yes.raw);
}
inline Lanes unless(Mask mask, Lanes value) { return select(mask, Lanes(0), value); }

inline Lanes multiply32(Lanes a, Lanes b) { return _mm512_mul_epu32(a.raw, b.raw); }
inline Lanes min32(Lanes a, Lanes b) { return _mm512_min_epu32(a.raw, b.raw); }

inline Lanes look_up(Lanes table, Lanes bytes) { return _mm512_shuffle_epi8(table.raw, bytes.raw); }

inline Lanes sum_bytes(Lanes bytes) { return _mm512_sad_epu8(bytes.raw, _mm512_setzero_si512()); }

inline Lanes where_bytes_at_most(Lanes bytes, Lanes limits, Lanes values) {
  return _mm512_maskz_mov_epi8(_mm512_cmple_epi8_mask(bytes.raw, limits.raw), values.raw);
}

inline Lanes highest_bit_of_byte(Lanes byte) {
  return Lanes(uint64_t{1} << 63) >> Lanes(_mm512_lzcnt_epi64(byte.raw));
}

}  // namespace sparsefeed::formats::binpack::avx512
