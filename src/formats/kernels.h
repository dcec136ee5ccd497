// A reader of a binary format is written once, over a kit of bit operations, and compiled twice.
#pragma once

#include <span>
#include <vector>

#include "base/cpu.h"
#include "base/dispatcher.h"
#include "chess/bit_kits.h"
#include "formats/block.h"

namespace sparsefeed::formats {

struct ReaderBuilds {
  using Read = BlockContents (*)(const Block&, const ReadOptions&);

  Read portable;
  Read avx2;  // null off x86-64
};

using ReaderKernels =
    Dispatcher<CpuLevel, BlockContents(const ReaderBuilds&, const Block&, const ReadOptions&)>;

ReaderKernels& reader_kernels();

template <class Reader>
[[gnu::flatten]] BlockContents read_portably(const Block& block, const ReadOptions& options) {
  return Reader::template read<chess::PortableKit>(block, options);
}

#ifdef __x86_64__
template <class Reader>
[[gnu::target(SPARSEFEED_AVX2), gnu::flatten]] BlockContents read_with_avx2(
    const Block& block, const ReadOptions& options) {
  return Reader::template read<chess::Bmi2Kit>(block, options);
}
#endif

// For Format::read. `Reader::read<BitKit>` reads one block.
template <class Reader>
std::vector<BlockContents> read_with_kernels(std::span<const Block> blocks,
                                             const ReadOptions& options) {
  ReaderBuilds builds{.portable = read_portably<Reader>};
#ifdef __x86_64__
  builds.avx2 = read_with_avx2<Reader>;
#endif
  std::vector<BlockContents> contents;
  contents.reserve(blocks.size());
  for (const Block& block : blocks) {
    contents.push_back(reader_kernels()(options.level, builds, block, options));
  }
  return contents;
}

}  // namespace sparsefeed::formats
