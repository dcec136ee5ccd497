// Four 64-bit lanes, and eight of 32 bits. Include it inside an AVX2 target region, after
// <immintrin.h>. This file says what each operation means; avx512.h has the same ones.
#pragma once

namespace sparsefeed::chess::lanes::avx2 {

// A yes or no per lane.
struct Mask {
  __m256i raw;

  // Bit i is lane i's.
  unsigned bits() const { return _mm256_movemask_pd(_mm256_castsi256_pd(raw)); }
};

inline Mask operator&(Mask a, Mask b) { return {_mm256_and_si256(a.raw, b.raw)}; }
inline Mask operator|(Mask a, Mask b) { return {_mm256_or_si256(a.raw, b.raw)}; }
inline Mask operator~(Mask a) { return {~a.raw}; }

struct Numbers;

struct Lanes {
  using Mask = avx2::Mask;
  using Numbers = avx2::Numbers;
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

inline Lanes rotate(Lanes a, Lanes counts) { return a << counts | a >> (Lanes(64) - counts); }

// `<` is for numbers below 2^63.
inline Mask operator==(Lanes a, Lanes b) { return {_mm256_cmpeq_epi64(a.raw, b.raw)}; }
inline Mask operator<(Lanes a, Lanes b) { return {_mm256_cmpgt_epi64(b.raw, a.raw)}; }
inline Mask disjoint(Lanes a, Lanes b) { return (a & b) == Lanes(0); }
inline Mask holds(Lanes set, Lanes one_bit) { return (set & one_bit) == one_bit; }

// The value where the mask says yes, and 0 elsewhere.
inline Lanes when(Mask mask, Lanes value) { return mask.raw & value.raw; }
inline Lanes select(Mask mask, Lanes yes, Lanes no) {
  return _mm256_blendv_epi8(no.raw, yes.raw, mask.raw);
}

// Replaces each byte with the table's byte of that number, or with 0 if its top bit is set.
inline Lanes look_up(Lanes table, Lanes bytes) { return _mm256_shuffle_epi8(table.raw, bytes.raw); }

inline Lanes sum_bytes(Lanes bytes) { return _mm256_sad_epu8(bytes.raw, _mm256_setzero_si256()); }

// The bytes of `values` where `bytes` is at most `limits`, and 0 elsewhere. Both must be below 128.
inline Lanes where_bytes_at_most(Lanes bytes, Lanes limits, Lanes values) {
  return _mm256_andnot_si256(_mm256_cmpgt_epi8(bytes.raw, limits.raw), values.raw);
}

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

// The bits that it takes to pick one of 1 to 32 options: the number of powers of two below that.
inline Lanes width_of(Lanes options) {
  const Lanes repeated = look_up(options, Lanes::table(0, 0x0808080808080808));
  return sum_bytes(where_bytes_at_most(0x7f7f7f1109050302, repeated, 0x0101010101010101));
}

// One number for each lane of two vectors, in half the room. The operations mean the same.
struct Numbers {
  struct Mask {
    __m256i raw;

    unsigned bits() const { return _mm256_movemask_ps(_mm256_castsi256_ps(raw)); }
    Mask operator&(Mask b) const { return {raw & b.raw}; }
    Mask operator|(Mask b) const { return {raw | b.raw}; }
    Mask operator~() const { return {~raw}; }
  };

  Numbers() = default;
  // NOLINTBEGIN(google-explicit-constructor): constants and intrinsics read best unwrapped
  Numbers(__m256i value) : raw(value) {}
  Numbers(uint32_t value) : raw(_mm256_set1_epi32(static_cast<int>(value))) {}
  // NOLINTEND(google-explicit-constructor)

  class Table;

  Numbers operator&(Numbers b) const { return raw & b.raw; }
  Numbers operator|(Numbers b) const { return raw | b.raw; }
  Numbers operator^(Numbers b) const { return raw ^ b.raw; }
  Numbers operator~() const { return ~raw; }
  Numbers operator+(Numbers b) const { return _mm256_add_epi32(raw, b.raw); }
  Numbers operator-(Numbers b) const { return _mm256_sub_epi32(raw, b.raw); }
  Numbers operator*(Numbers b) const { return _mm256_mullo_epi32(raw, b.raw); }
  Numbers operator<<(int count) const { return _mm256_slli_epi32(raw, count); }
  Numbers operator>>(int count) const { return _mm256_srli_epi32(raw, count); }
  Numbers operator>>(Numbers counts) const { return _mm256_srlv_epi32(raw, counts.raw); }
  Mask operator==(Numbers b) const { return {_mm256_cmpeq_epi32(raw, b.raw)}; }
  Mask operator<(Numbers b) const { return {_mm256_cmpgt_epi32(b.raw, raw)}; }  // below 2^31

  __m256i raw;
};

inline Numbers when(Numbers::Mask mask, Numbers value) { return mask.raw & value.raw; }
inline Numbers select(Numbers::Mask mask, Numbers yes, Numbers no) {
  return _mm256_blendv_epi8(no.raw, yes.raw, mask.raw);
}
inline Numbers min(Numbers a, Numbers b) { return _mm256_min_epu32(a.raw, b.raw); }

// 32 bytes, looked up by a number below 32.
class Numbers::Table {
 public:
  explicit Table(const std::array<uint8_t, 32>& bytes) {
    const auto words = std::bit_cast<std::array<uint64_t, 4>>(bytes);
    low_ = Lanes::table(words[0], words[1]);
    high_ = Lanes::table(words[2], words[3]);
  }

  // Both offsets set the top bit of every byte that should give 0.
  Numbers operator[](Numbers i) const {
    return (look_up(low_, (i + Numbers(0x80808070)).raw) |
            look_up(high_, (i + Numbers(0x818181f0)).raw))
        .raw;
  }

 private:
  Lanes low_, high_;
};

// The top half of each lane.
inline Numbers narrow(Lanes low, Lanes high) {
  const __m256 mixed =
      _mm256_shuffle_ps(_mm256_castsi256_ps(low.raw), _mm256_castsi256_ps(high.raw), 0xdd);
  return _mm256_permute4x64_epi64(_mm256_castps_si256(mixed), 0xd8);
}
inline Numbers::Mask narrow(Mask low, Mask high) {
  return {narrow(Lanes(low.raw), Lanes(high.raw)).raw};
}

inline Lanes widen_low(Numbers a) { return _mm256_cvtepu32_epi64(_mm256_castsi256_si128(a.raw)); }
inline Lanes widen_high(Numbers a) {
  return _mm256_cvtepu32_epi64(_mm256_extracti128_si256(a.raw, 1));
}

}  // namespace sparsefeed::chess::lanes::avx2
