#include "formats/emulated_avx512.h"

#ifdef __x86_64__

#include "support/emulated_intrinsics.h"

// These need the intrinsics.
#include "chess/lanes/pair.h"
#include "formats/binpack/lane_decoder.h"

// Under its own name, the linker could take this copy for the real one.
#define avx512 emulated
#include "chess/lanes/avx512.h"

void sparsefeed::test::run_emulated_avx512(std::span<formats::binpack::ChunkJob> jobs) {
  using namespace formats::binpack;  // NOLINT(google-build-using-namespace)
  LaneDecoder<lanes::Pair<lanes::emulated::Lanes>>(jobs).run();
}

#endif
