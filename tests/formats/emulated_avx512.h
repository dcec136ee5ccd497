#pragma once

#include "formats/binpack/kernels.h"

namespace sparsefeed::test {

// The AVX-512 kernel's own source on portable stand-ins for its intrinsics, for CPUs without them.
void run_emulated_avx512(std::span<formats::binpack::ChunkJob> jobs);

}  // namespace sparsefeed::test
