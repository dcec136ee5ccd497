#include "formats/emulated_avx512.h"

#ifdef __x86_64__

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
#define _mm512_cmplt_epu64_mask(a, b) _knot_mask8(_mm512_cmple_epu64_mask(b, a))
#define _mm512_kand(a, b) static_cast<__mmask16>((a) & (b))
#define _mm512_kor(a, b) static_cast<__mmask16>((a) | (b))
#define _mm512_knot(a) static_cast<__mmask16>(~(a))
#define _mm512_kunpackb(high, low) static_cast<__mmask16>((high) << 8 | (low))
#define _kand_mask8(a, b) static_cast<__mmask8>((a) & (b))
#define _kor_mask8(a, b) static_cast<__mmask8>((a) | (b))
#define _knot_mask8(a) static_cast<__mmask8>(~(a))

static __m512i _mm512_lzcnt_epi64(__m512i a) {
  for (int i = 0; i < 8; ++i) a[i] = std::countl_zero(static_cast<uint64_t>(a[i]));
  return a;
}

static __m512i _mm512_cvtepu32_epi64(__m256i a) {
  const auto numbers = std::bit_cast<std::array<uint32_t, 8>>(a);
  __m512i words{};
  for (int i = 0; i < 8; ++i) words[i] = numbers[i];
  return words;
}

static __m512i _mm512_i64gather_epi64(__m512i offsets, const void* base, int scale) {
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
// NOLINTEND(bugprone-reserved-identifier, readability-*, performance-no-int-to-ptr)

#include "chess/lanes/pair.h"
#include "formats/binpack/lane_decoder.h"

// Under its own name, the linker could take this copy for the real one.
#define avx512 emulated
#include "chess/lanes/avx512.h"

void sparsefeed::test::run_emulated_avx512(std::span<formats::binpack::ChunkJob> jobs) {
  using namespace formats::binpack;  // NOLINT(google-build-using-namespace)
  LaneDecoder<lanes::Pair<lanes::emulated::Lanes>>(jobs).run();
}

#endif
