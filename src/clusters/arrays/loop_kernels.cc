#include "clusters/arrays/loop_kernels.h"

#include "base/listed_chain.h"
#include "clusters/arrays/loops.h"

namespace sparsefeed::clusters {
namespace {

LoopKernels::Handler handler_for(CpuLevel level) {
  return kernel_handler<LoopKernels>(level, [level] { return level; });
}

const ListedChain kListed("clusters", loop_kernels);

}  // namespace

LoopKernels& loop_kernels() {
  static LoopKernels kernels("go over a list of nodes", ErrorKind::kInternal,
                             {handler_for(CpuLevel::kPortable),
#ifdef __x86_64__
                              handler_for(CpuLevel::kAvx2)
#endif
                             });
  return kernels;
}

bool loops_use_avx2() { return loop_kernels()(cpu_level()) == CpuLevel::kAvx2; }

}  // namespace sparsefeed::clusters
