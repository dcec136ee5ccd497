#include "formats/binpack/kernels.h"
#include "base/listed_chain.h"

namespace sparsefeed::formats::binpack {
namespace {

[[gnu::flatten]] void run_portable(std::span<ChunkJob> jobs) {
  for (ChunkJob& job : jobs) {
    while (job.step(chess::kPortablePacker, /*use_pdep=*/false, [](const chess::Entry&) {})) {
    }
    job.entry_filter.end_of_entries();
  }
}

Kernels::Handler kernel(CpuLevel needs, void (*run)(std::span<ChunkJob>)) {
  return kernel_handler<Kernels>(needs, [run](std::span<ChunkJob> jobs) {
    run(jobs);
    return std::monostate();
  });
}

}  // namespace

Kernels& kernels() {
  static Kernels dispatcher("decode binpack", ErrorKind::kInternal,
                            {
                                kernel(CpuLevel::kPortable, run_portable),
#ifdef __x86_64__
                                kernel(CpuLevel::kAvx2, run_avx2),
                                kernel(CpuLevel::kAvx512, run_avx512),
#endif
                            });
  return dispatcher;
}

const ListedChain kListed("binpack", kernels);

}  // namespace sparsefeed::formats::binpack
