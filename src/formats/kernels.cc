#include "formats/kernels.h"
#include "base/listed_chain.h"

namespace sparsefeed::formats {
namespace {

ReaderKernels::Handler kernel(CpuLevel needs, ReaderBuilds::Read ReaderBuilds::* build) {
  return kernel_handler<ReaderKernels>(
      needs, [build](const ReaderBuilds& builds, const Block& block, const ReadOptions& options) {
        return (builds.*build)(block, options);
      });
}

std::vector<ReaderKernels::Handler> handlers() {
  std::vector handlers = {kernel(CpuLevel::kPortable, &ReaderBuilds::portable)};
  if (has_fast_pext()) handlers.push_back(kernel(CpuLevel::kAvx2, &ReaderBuilds::avx2));
  return handlers;
}

}  // namespace

ReaderKernels& reader_kernels() {
  static ReaderKernels dispatcher("decode records", ErrorKind::kInternal, handlers());
  return dispatcher;
}

const ListedChain kListed("records", reader_kernels);

}  // namespace sparsefeed::formats
