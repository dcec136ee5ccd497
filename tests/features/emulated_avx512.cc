#include "features/emulated_avx512.h"

#ifdef __x86_64__

#include "features/kernel.h"
#include "support/emulated_intrinsics.h"

// Under its own name, the linker could take this copy for the real one.
#define avx512 emulated
#include "features/avx512/threats.h"

sparsefeed::features::Totals sparsefeed::test::write_emulated_avx512(
    const features::BatchLayout& layout, features::RecordRefs records,
    const features::Outputs& out) {
  return features::write_batch<features::emulated::Board, features::emulated::BoardWithThreats>(
      layout, records, out);
}

#endif
