#ifdef __x86_64__

#include <immintrin.h>

#include "formats/binpack/kernels.h"

SPARSEFEED_BEGIN_TARGET(SPARSEFEED_AVX512)

#include "formats/binpack/lane_decoder.h"
#include "formats/binpack/lane_pair.h"
#include "formats/binpack/lanes_avx512.h"

namespace sparsefeed::formats::binpack {
namespace {

void run(std::span<ChunkJob> jobs) { LaneDecoder<lanes::Pair<avx512::Lanes>>(jobs).run(); }

}  // namespace
}  // namespace sparsefeed::formats::binpack

SPARSEFEED_END_TARGET

void sparsefeed::formats::binpack::run_avx512(std::span<ChunkJob> jobs) { run(jobs); }

#endif
