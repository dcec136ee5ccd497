#ifdef __x86_64__

#include <immintrin.h>

#include "formats/binpack/kernels.h"

SPARSEFEED_BEGIN_TARGET(SPARSEFEED_AVX2)

#include "formats/binpack/lane_decoder.h"

namespace sparsefeed::formats::binpack {
namespace {

void run(std::span<ChunkJob> jobs) { LaneDecoder(jobs, has_fast_pext()).run(); }

}  // namespace
}  // namespace sparsefeed::formats::binpack

SPARSEFEED_END_TARGET

void sparsefeed::formats::binpack::run_avx2(std::span<ChunkJob> jobs) { run(jobs); }

#endif
