#pragma once

#include "base/cpu.h"
#include "base/dispatcher.h"

namespace sparsefeed::clusters {

// Says which build of the passes over node numbers to run: "avx2" or "portable", of one source.
using LoopKernels = Dispatcher<CpuLevel, CpuLevel()>;
LoopKernels& loop_kernels();

}  // namespace sparsefeed::clusters
