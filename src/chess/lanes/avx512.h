// Eight 64-bit lanes, and sixteen of 32 bits. Include it inside an AVX-512 target region, after
// <immintrin.h>. avx2.h says what each operation means.
#pragma once

namespace sparsefeed::chess::lanes::avx512 {

struct Mask {
  __mmask8 raw;

  unsigned bits() const { return raw; }
};

inline Mask operator&(Mask a, Mask b) { return {_kand_mask8(a.raw, b.raw)}; }
inline Mask operator|(Mask a, Mask b) { return {_kor_mask8(a.raw, b.raw)}; }
inline Mask operator~(Mask a) { return {_knot_mask8(a.raw)}; }

struct Numbers;

struct Lanes {
  using Mask = avx512::Mask;
  using Numbers = avx512::Numbers;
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
inline Lanes rotate(Lanes a, Lanes counts) { return _mm512_rolv_epi64(a.raw, counts.raw); }

inline Mask operator==(Lanes a, Lanes b) { return {_mm512_cmpeq_epi64_mask(a.raw, b.raw)}; }
inline Mask operator<(Lanes a, Lanes b) { return {_mm512_cmplt_epu64_mask(a.raw, b.raw)}; }
inline Mask disjoint(Lanes a, Lanes b) { return {_mm512_testn_epi64_mask(a.raw, b.raw)}; }
inline Mask holds(Lanes set, Lanes one_bit) {
  return {_mm512_test_epi64_mask(set.raw, one_bit.raw)};
}

inline Lanes when(Mask mask, Lanes value) { return _mm512_maskz_mov_epi64(mask.raw, value.raw); }
inline Lanes select(Mask mask, Lanes yes, Lanes no) {
  return _mm512_mask_mov_epi64(no.raw, mask.raw, yes.raw);
}

inline Lanes look_up(Lanes table, Lanes bytes) { return _mm512_shuffle_epi8(table.raw, bytes.raw); }

inline Lanes sum_bytes(Lanes bytes) { return _mm512_sad_epu8(bytes.raw, _mm512_setzero_si512()); }

inline Lanes add_bytes(Lanes a, Lanes b) { return _mm512_add_epi8(a.raw, b.raw); }
inline Lanes subtract_bytes(Lanes a, Lanes b) { return _mm512_sub_epi8(a.raw, b.raw); }

inline Lanes running_totals(Lanes bytes) {
  return _mm512_mullo_epi64(bytes.raw, Lanes(0x0101010101010101).raw);
}

inline Lanes count_per_byte(Lanes bits) { return _mm512_popcnt_epi8(bits.raw); }
inline Lanes count(Lanes bits) { return _mm512_popcnt_epi64(bits.raw); }

inline Lanes mirror_files(Lanes bits) {
  return _mm512_gf2p8affine_epi64_epi8(bits.raw, Lanes(0x8040201008040201).raw, 0);
}

inline Lanes width_of(Lanes options) {
  return Lanes(64) - Lanes(_mm512_lzcnt_epi64((options - Lanes(1)).raw));
}

struct Numbers {
  struct Mask {
    __mmask16 raw;

    unsigned bits() const { return raw; }
    Mask operator&(Mask b) const { return {_mm512_kand(raw, b.raw)}; }
    Mask operator|(Mask b) const { return {_mm512_kor(raw, b.raw)}; }
    Mask operator~() const { return {_mm512_knot(raw)}; }
  };

  Numbers() = default;
  // NOLINTBEGIN(google-explicit-constructor): constants and intrinsics read best unwrapped
  Numbers(__m512i value) : raw(value) {}
  Numbers(uint32_t value) : raw(_mm512_set1_epi32(static_cast<int>(value))) {}
  // NOLINTEND(google-explicit-constructor)

  class Table;

  Numbers operator&(Numbers b) const { return raw & b.raw; }
  Numbers operator|(Numbers b) const { return raw | b.raw; }
  Numbers operator^(Numbers b) const { return raw ^ b.raw; }
  Numbers operator~() const { return ~raw; }
  Numbers operator+(Numbers b) const { return _mm512_add_epi32(raw, b.raw); }
  Numbers operator-(Numbers b) const { return _mm512_sub_epi32(raw, b.raw); }
  Numbers operator*(Numbers b) const { return _mm512_mullo_epi32(raw, b.raw); }
  Numbers operator<<(int count) const { return _mm512_slli_epi32(raw, count); }
  Numbers operator>>(int count) const { return _mm512_srli_epi32(raw, count); }
  Numbers operator>>(Numbers counts) const { return _mm512_srlv_epi32(raw, counts.raw); }
  Mask operator==(Numbers b) const { return {_mm512_cmpeq_epi32_mask(raw, b.raw)}; }
  Mask operator<(Numbers b) const { return {_mm512_cmpgt_epi32_mask(b.raw, raw)}; }

  __m512i raw;
};

inline Numbers when(Numbers::Mask mask, Numbers value) {
  return _mm512_maskz_mov_epi32(mask.raw, value.raw);
}
inline Numbers select(Numbers::Mask mask, Numbers yes, Numbers no) {
  return _mm512_mask_mov_epi32(no.raw, mask.raw, yes.raw);
}
inline Numbers min(Numbers a, Numbers b) { return _mm512_min_epu32(a.raw, b.raw); }

class Numbers::Table {
 public:
  explicit Table(const std::array<uint8_t, 32>& bytes) {
    std::array<uint32_t, 32> numbers;
    for (size_t i = 0; i < bytes.size(); ++i) numbers[i] = bytes[i];
    low_ = _mm512_loadu_si512(&numbers[0]);
    high_ = _mm512_loadu_si512(&numbers[16]);
  }

  Numbers operator[](Numbers i) const { return _mm512_permutex2var_epi32(low_, i.raw, high_); }

 private:
  __m512i low_, high_;
};

inline Numbers narrow(Lanes low, Lanes high) {
  const __m512i odd = _mm512_setr_epi32(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
  return _mm512_permutex2var_epi32(low.raw, odd, high.raw);
}
inline Numbers::Mask narrow(Mask low, Mask high) { return {_mm512_kunpackb(high.raw, low.raw)}; }

inline Lanes widen_low(Numbers a) { return _mm512_cvtepu32_epi64(_mm512_castsi512_si256(a.raw)); }
inline Lanes widen_high(Numbers a) {
  return _mm512_cvtepu32_epi64(_mm512_extracti64x4_epi64(a.raw, 1));
}

}  // namespace sparsefeed::chess::lanes::avx512
