#include "formats/emulated_avx512.h"

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE
#ifdef __clang__
#define SIMDE_NO_NATIVE  // SIMDe 0.7 clashes with the intrinsic headers of newer versions
#endif
#include <simde/x86/avx512.h>

// What SIMDe 0.7 lacks.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-*, performance-no-int-to-ptr)
#define __mmask8 simde__mmask8
#define _mm512_cmplt_epi64_mask(a, b) _mm512_cmpgt_epi64_mask(b, a)
#define _kand_mask8(a, b) static_cast<__mmask8>((a) & (b))
#define _kor_mask8(a, b) static_cast<__mmask8>((a) | (b))
#define _knot_mask8(a) static_cast<__mmask8>(~(a))

static __m512i _mm512_lzcnt_epi64(__m512i a) {
  for (int i = 0; i < 8; ++i) a[i] = std::countl_zero(static_cast<uint64_t>(a[i]));
  return a;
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

#include "formats/binpack/lane_decoder.h"
#include "formats/binpack/lane_pair.h"

// Under its own name, the linker could take this copy for the real one.
#define avx512 emulated
#include "formats/binpack/lanes_avx512.h"

void sparsefeed::test::run_emulated_avx512(std::span<formats::binpack::ChunkJob> jobs) {
  using namespace formats::binpack;  // NOLINT(google-build-using-namespace)
  LaneDecoder<lanes::Pair<emulated::Lanes>>(jobs).run();
}
