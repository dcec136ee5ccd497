#include "formats/emulated_avx512.h"

#ifdef __x86_64__

#include "support/emulated_intrinsics.h"

// This needs the intrinsics.
#define SPARSEFEED_SLICED_AVX512
#include "formats/binpack/lane_decoder.h"

void sparsefeed::test::run_emulated_avx512(std::span<formats::binpack::ChunkJob> jobs) {
  // This also covers the path for CPUs with a slow pext.
  formats::binpack::LaneDecoder(jobs, /*uses_pext=*/false).run();
}

#endif
