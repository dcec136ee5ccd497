// Vectors of 32 bytes and of 16 words, with White's view in the low half and Black's in the high.
// Include it inside an AVX2 target region.
#pragma once

#include "chess/lanes/avx2.h"
#include "chess/lanes/bits.h"

namespace sparsefeed::features::avx2 {

using chess::lanes::kEachByte;
using chess::lanes::avx2::Lanes;

inline Lanes load_lanes(const void* bytes) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(bytes));
}
inline void store(Lanes lanes, void* out) {
  _mm256_storeu_si256(static_cast<__m256i*>(out), lanes.raw);
}

// The top bit of each byte.
inline uint64_t top_bits(Lanes low, Lanes high) {
  const auto of = [](Lanes half) -> uint64_t {
    return static_cast<uint32_t>(_mm256_movemask_epi8(half.raw));
  };
  return of(low) | of(high) << 32;
}

// The compiler's own vector types, which have the operators of numbers.
using Bytes = uint8_t __attribute__((vector_size(32)));
using Words = uint16_t __attribute__((vector_size(32)));
using Numbers = uint32_t __attribute__((vector_size(32)));

inline __m256i raw(auto vector) { return reinterpret_cast<__m256i>(vector); }
inline Bytes as_bytes(__m256i vector) { return reinterpret_cast<Bytes>(vector); }
inline Words as_words(__m256i vector) { return reinterpret_cast<Words>(vector); }

inline __m128i sixteen_bytes(const void* bytes) {
  return _mm_loadu_si128(static_cast<const __m128i*>(bytes));
}

inline Bytes in_both_halves(const uint8_t* sixteen) {
  return as_bytes(_mm256_broadcastsi128_si256(sixteen_bytes(sixteen)));
}

inline Bytes by_view(int white, int black) {
  return as_bytes(_mm256_set_m128i(_mm_set1_epi8(static_cast<char>(black)),
                                   _mm_set1_epi8(static_cast<char>(white))));
}

inline Words widen(const uint8_t* sixteen) {
  return as_words(_mm256_cvtepu8_epi16(sixteen_bytes(sixteen)));
}

// The low half.
inline Words widen(Bytes bytes) {
  return as_words(_mm256_cvtepu8_epi16(_mm256_castsi256_si128(raw(bytes))));
}

template <int kHalf>
Numbers widen_half(Words words) {
  return reinterpret_cast<Numbers>(
      _mm256_cvtepu16_epi32(_mm256_extracti128_si256(raw(words), kHalf)));
}

// The rest work on each half by itself.

inline Bytes look_up(Bytes table, Bytes places) {
  return as_bytes(_mm256_shuffle_epi8(raw(table), raw(places)));
}

// 0 where it would be negative.
inline Bytes subtract_down_to_zero(Bytes a, Bytes b) {
  return as_bytes(_mm256_subs_epu8(raw(a), raw(b)));
}

// Each byte plus all before it.
inline Bytes running_totals(Bytes bytes) {
  bytes += as_bytes(_mm256_bslli_epi128(raw(bytes), 1));
  bytes += as_bytes(_mm256_bslli_epi128(raw(bytes), 2));
  bytes += as_bytes(_mm256_bslli_epi128(raw(bytes), 4));
  return bytes + as_bytes(_mm256_bslli_epi128(raw(bytes), 8));
}

inline Words widen_first_eight(Bytes bytes) {
  return as_words(_mm256_unpacklo_epi8(raw(bytes), _mm256_setzero_si256()));
}
inline Words widen_last_eight(Bytes bytes) {
  return as_words(_mm256_unpackhi_epi8(raw(bytes), _mm256_setzero_si256()));
}

// For each set of eight words, the bytes of its members.
inline constexpr auto kMembersBytes = [] {
  std::array<std::array<uint8_t, 16>, 256> table{};
  for (size_t set = 0; set < table.size(); ++set) {
    for (size_t byte = 0; byte < 16; ++byte)
      table[set][byte] =
          static_cast<uint8_t>(size_t{2} * chess::detail::kNthBitOfByte[set][byte / 2] + byte % 2);
  }
  return table;
}();

// The members' words side by side.
inline Words squeeze(std::array<uint8_t, 2> sets, Words words) {
  return as_words(_mm256_shuffle_epi8(
      raw(words), _mm256_set_m128i(sixteen_bytes(kMembersBytes[sets[1]].data()),
                                   sixteen_bytes(kMembersBytes[sets[0]].data()))));
}

// All bits in the words from that place on, which may be negative or past the end.
inline Words from_word_on(int place) {
  return as_words(
      _mm256_cmpgt_epi16(_mm256_setr_epi16(1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8),
                         _mm256_set1_epi16(static_cast<int16_t>(place))));
}

// The words that are not the largest number.
inline std::array<uint8_t, 2> not_full(Words words) {
  const __m256i full = raw(words == UINT16_MAX);
  const int bits = ~_mm256_movemask_epi8(_mm256_packs_epi16(full, full));
  return {static_cast<uint8_t>(bits), static_cast<uint8_t>(bits >> 16)};
}

inline void store_halves(Words words, uint16_t* low, uint16_t* high) {
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(high), reinterpret_cast<__m128i*>(low),
                       raw(words));
}

// Eight places of four words each, cut down to one word for each view.
class ColumnPicker {
 public:
  ColumnPicker(int white, int black)
      : bytes_(_mm256_set1_epi64x(
            static_cast<long long>(of_two_places(white) | of_two_places(black) << 32))) {}

  // Without the gather instruction, which is slow on most CPUs.
  Words pick(const uint16_t* table, const uint32_t* places) const {
    const auto everywhere = [&](int i) {
      return _mm256_broadcastq_epi64(_mm_loadu_si64(table + size_t{4} * places[i]));
    };
    const auto of_four = [&](int i) {
      const __m256i low = _mm256_blend_epi32(everywhere(i), everywhere(i + 1), 0x0c);
      const __m256i high = _mm256_blend_epi32(everywhere(i + 2), everywhere(i + 3), 0xc0);
      return _mm256_shuffle_epi8(_mm256_blend_epi32(low, high, 0xf0), bytes_);
    };
    return as_words(_mm256_permutevar8x32_epi32(_mm256_unpacklo_epi32(of_four(0), of_four(4)),
                                                _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }

 private:
  static uint64_t of_two_places(uint64_t column) { return 0x09080100 + 0x02020202 * column; }

  __m256i bytes_;
};

}  // namespace sparsefeed::features::avx2
