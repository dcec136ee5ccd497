#pragma once

#include "features/batch.h"

namespace sparsefeed::test {

// The AVX-512 kernel's own source on portable stand-ins for its intrinsics, for CPUs that stop at
// AVX2.
features::Totals write_emulated_avx512(const features::BatchLayout& layout,
                                       features::RecordRefs records, const features::Outputs& out);

}  // namespace sparsefeed::test
