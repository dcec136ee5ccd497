// The intrinsics of AVX-512 as portable code: SIMDe's, and those that it lacks.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE
#ifdef __clang__
#define SIMDE_NO_NATIVE  // SIMDe 0.7 clashes with the intrinsic headers of newer versions
#endif
#include <simde/x86/avx512.h>
#include <simde/x86/gfni.h>

// What SIMDe 0.7 lacks.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-*, performance-no-int-to-ptr)
#define __mmask8 simde__mmask8
#define __mmask16 simde__mmask16

inline __m512i _mm512_cvtepu32_epi64(__m256i a) {
  const auto numbers = std::bit_cast<std::array<uint32_t, 8>>(a);
  __m512i words{};
  for (int i = 0; i < 8; ++i) words[i] = numbers[i];
  return words;
}

inline __m512i _mm512_i64gather_epi64(__m512i offsets, const void* base, int scale) {
  __m512i words{};
  for (int i = 0; i < 8; ++i) {
    int64_t word = 0;
    std::memcpy(
        &word, reinterpret_cast<const void*>(reinterpret_cast<intptr_t>(base) + offsets[i] * scale),
        8);
    words[i] = word;
  }
  return words;
}

namespace sparsefeed::test {

template <class T, class Vector>
auto parts_of(Vector vector) {
  return std::bit_cast<std::array<T, sizeof(Vector) / sizeof(T)>>(vector);
}

// A vector whose i-th T is `part(i)`, asked for in order.
template <class T, class Vector = __m512i>
Vector vector_of(const auto& part) {
  std::array<T, sizeof(Vector) / sizeof(T)> parts{};
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = static_cast<T>(part(i));
  return std::bit_cast<Vector>(parts);
}

template <class T, class Vector>
Vector compressed(uint64_t set, Vector vector) {
  return vector_of<T, Vector>([&](size_t) {
    const T next = set == 0 ? 0 : parts_of<T>(vector)[std::countr_zero(set)];
    set &= set - 1;
    return next;
  });
}

inline __m512i expanded(__m512i rest, uint64_t set, __m512i list) {
  size_t next = 0;
  return vector_of<uint8_t>([&](size_t i) {
    return (set >> i & 1) != 0 ? parts_of<uint8_t>(list)[next++] : parts_of<uint8_t>(rest)[i];
  });
}

template <class From, class To>
__m512i widened(__m256i vector, uint64_t set = ~uint64_t{0}) {
  return vector_of<To>([&](size_t i) { return (set >> i & 1) * parts_of<From>(vector)[i]; });
}

inline __m512i shifted_in(__m512i low, __m512i high, int bits) {
  return vector_of<uint64_t>([&](size_t i) {
    return parts_of<uint64_t>(low)[i] >> bits | parts_of<uint64_t>(high)[i] << (64 - bits);
  });
}

inline uint32_t differing_words(__m512i a, __m512i b) {
  uint32_t set = 0;
  for (int i = 0; i < 32; ++i)
    set |= uint32_t{parts_of<uint16_t>(a)[i] != parts_of<uint16_t>(b)[i]} << i;
  return set;
}

}  // namespace sparsefeed::test

#define _mm512_maskz_compress_epi8 sparsefeed::test::compressed<uint8_t>
#define _mm256_maskz_compress_epi16 sparsefeed::test::compressed<uint16_t>
#define _mm512_mask_expand_epi8 sparsefeed::test::expanded
#define _mm512_cvtepu8_epi16 sparsefeed::test::widened<uint8_t, uint16_t>
#define _mm512_maskz_cvtepu16_epi32(set, a) sparsefeed::test::widened<uint16_t, uint32_t>(a, set)
#define _mm512_shrdi_epi64 sparsefeed::test::shifted_in
#define _mm512_cmpneq_epi16_mask sparsefeed::test::differing_words
#define _mm512_i32gather_epi64(offsets, base, scale) \
  _mm512_i64gather_epi64(_mm512_cvtepu32_epi64(offsets), base, scale)
#define _bzhi_u64(bits, count) \
  (((count) & 255) < 64 ? (bits) & ((uint64_t{1} << ((count) & 255)) - 1) : (bits))
#define _pdep_u64(plane, occupied) sparsefeed::chess::Bmi2Kit::deposit({plane}, occupied)[0]
// NOLINTEND(bugprone-reserved-identifier, readability-*, performance-no-int-to-ptr)
