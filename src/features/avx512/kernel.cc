#ifdef __x86_64__

#include "features/kernel.h"

#include <immintrin.h>

SPARSEFEED_BEGIN_TARGET(SPARSEFEED_AVX512)

#include "features/avx512/threats.h"

SPARSEFEED_END_TARGET

namespace sparsefeed::features {

[[gnu::flatten, gnu::target(SPARSEFEED_AVX512)]] Totals write_batch_avx512(
    const BatchLayout& layout, RecordRefs records, const Outputs& out) {
  return write_batch<avx512::Board, avx512::BoardWithThreats>(layout, records, out);
}

}  // namespace sparsefeed::features

#endif
