#ifdef __x86_64__

#include "features/kernel.h"

#include <immintrin.h>

SPARSEFEED_BEGIN_TARGET(SPARSEFEED_AVX512)

#include "features/avx512/pawn_pairs.h"
#include "features/avx512/threats.h"

SPARSEFEED_END_TARGET

namespace sparsefeed::features {

[[gnu::flatten, gnu::target(SPARSEFEED_AVX512)]] size_t write_batch_avx512(
    const BatchLayout& layout, RecordRefs records, const Outputs& out) {
  return write_batch<avx512::BoardWithThreats, avx512::Board>(layout, records, out);
}

}  // namespace sparsefeed::features

#endif
