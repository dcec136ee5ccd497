#ifdef __x86_64__

#include <immintrin.h>

#include "formats/binpack/kernels.h"

SPARSEFEED_BEGIN_TARGET(SPARSEFEED_AVX2)

#include "formats/binpack/lane_decoder.h"
#include "formats/binpack/lane_pair.h"
#include "formats/binpack/lanes_avx2.h"

namespace sparsefeed::formats::binpack {
namespace {

void run(std::span<ChunkJob> jobs) { LaneDecoder<lanes::Pair<avx2::Lanes>>(jobs).run(); }

}  // namespace
}  // namespace sparsefeed::formats::binpack

SPARSEFEED_END_TARGET

void sparsefeed::formats::binpack::run_avx2(std::span<ChunkJob> jobs) { run(jobs); }

#endif
