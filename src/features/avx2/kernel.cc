#ifdef __x86_64__

#include "features/kernel.h"

#include <immintrin.h>

SPARSEFEED_BEGIN_TARGET(SPARSEFEED_AVX2)

#include "features/avx2/pairs.h"
#include "features/avx2/pawn_pairs.h"

SPARSEFEED_END_TARGET

namespace sparsefeed::features {

[[gnu::flatten, gnu::target(SPARSEFEED_AVX2)]] Totals write_batch_avx2(const BatchLayout& layout,
                                                                       RecordRefs records,
                                                                       const Outputs& out) {
  return write_batch<avx2::Board>(layout, records, out);
}

}  // namespace sparsefeed::features

#endif
