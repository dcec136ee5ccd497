// Vectors of 64 bytes and of 32 words, for lists of squares and of indices. Include it inside an
// AVX-512 target region.
#pragma once

namespace sparsefeed::features::avx512 {

// The compiler's own vector types, which have the operators of numbers.
using Bytes = uint8_t __attribute__((vector_size(64)));
using Words = uint16_t __attribute__((vector_size(64)));

inline __m512i raw(auto vector) { return reinterpret_cast<__m512i>(vector); }
inline Bytes as_bytes(__m512i vector) { return reinterpret_cast<Bytes>(vector); }
inline Words as_words(__m512i vector) { return reinterpret_cast<Words>(vector); }

using ByteList = std::array<uint8_t, 64>;

consteval ByteList list_of(const auto& byte_at) {
  ByteList list{};
  for (int i = 0; i < 64; ++i) list[i] = static_cast<uint8_t>(byte_at(i));
  return list;
}

inline Bytes to_bytes(const ByteList& list) { return as_bytes(_mm512_loadu_si512(list.data())); }
inline Bytes repeated(int byte) { return as_bytes(_mm512_set1_epi8(static_cast<char>(byte))); }

inline constexpr ByteList kCounting = list_of([](int i) { return i; });

// A set has a bit per byte. `count` must be below 256.
inline uint64_t first(int count) { return _bzhi_u64(~uint64_t{0}, count); }
inline uint64_t less(Bytes a, Bytes b) { return _mm512_cmplt_epu8_mask(raw(a), raw(b)); }

inline Bytes select(uint64_t set, Bytes yes, Bytes no) {
  return as_bytes(_mm512_mask_mov_epi8(raw(no), set, raw(yes)));
}

// The members' bytes side by side, and then zeros.
inline Bytes squeeze(uint64_t set, Bytes bytes) {
  return as_bytes(_mm512_maskz_compress_epi8(set, raw(bytes)));
}

// The reverse: the list's bytes go to the members' places in `rest`.
inline Bytes scatter(uint64_t set, Bytes list, Bytes rest) {
  return as_bytes(_mm512_mask_expand_epi8(raw(rest), set, raw(list)));
}

// Only the low six bits of a place count.
inline Bytes look_up(Bytes table, Bytes places) {
  return as_bytes(_mm512_permutexvar_epi8(raw(places), raw(table)));
}

// The same for words, in a table of 64 or of 128.
inline Words look_up(std::span<const uint16_t, 64> table, Words places) {
  return as_words(_mm512_permutex2var_epi16(_mm512_loadu_si512(table.data()), raw(places),
                                            _mm512_loadu_si512(&table[32])));
}

inline Words look_up(const std::array<uint16_t, 128>& table, Words places) {
  const Words low = look_up(std::span(table).first<64>(), places);
  const Words high = look_up(std::span(table).last<64>(), places);
  return places < 64 ? low : high;
}

inline Words min(Words a, Words b) { return a < b ? a : b; }

inline Words widen_low(Bytes bytes) {
  return as_words(_mm512_cvtepu8_epi16(_mm512_castsi512_si256(raw(bytes))));
}

inline Words widen_high(Bytes bytes) {
  return as_words(_mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(raw(bytes), 1)));
}

inline void store(Words words, uint16_t* out) { _mm512_storeu_si512(out, raw(words)); }

}  // namespace sparsefeed::features::avx512
