#ifdef __x86_64__

#include <immintrin.h>

#include "formats/binpack/kernels.h"

SPARSEFEED_BEGIN_TARGET(SPARSEFEED_AVX512)

// The vectors stay at 256 bits. It gains twice the registers, logic on three inputs, and counting.
#define SPARSEFEED_SLICED_AVX512
#include "formats/binpack/lane_decoder.h"

namespace sparsefeed::formats::binpack {
namespace {

void run(std::span<ChunkJob> jobs) { LaneDecoder(jobs, has_fast_pext()).run(); }

}  // namespace
}  // namespace sparsefeed::formats::binpack

SPARSEFEED_END_TARGET

void sparsefeed::formats::binpack::run_avx512(std::span<ChunkJob> jobs) { run(jobs); }

#endif
