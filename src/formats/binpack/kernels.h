#pragma once

#include <span>
#include <variant>

#include "base/cpu.h"
#include "base/dispatcher.h"
#include "filter/entry_filter.h"
#include "formats/binpack/chunk_decoder.h"

namespace sparsefeed::formats::binpack {

// One chunk on its way through a filter.
struct ChunkJob {
  ChunkDecoder decoder;
  filter::EntryFilter entry_filter;

  // Takes one entry through, and shows it to `before_the_filter` on the way. False once the chunk
  // has ended or shown a fault.
  bool step(const auto& pack, bool use_pdep, const auto& before_the_filter) {
    chess::Entry entry;
    if (!decoder.next(entry, use_pdep)) return false;
    before_the_filter(entry);
    entry_filter.offer(entry, pack);
    return true;
  }
};

// A kernel runs every job to its end. A call brings at least one, and they share their tables.
// Its rules must see their scores as they are stored.
using Kernels = Dispatcher<CpuLevel, std::monostate(std::span<ChunkJob>)>;

Kernels& kernels();

// These exist on x86-64 only.
void run_avx2(std::span<ChunkJob> jobs);
void run_avx512(std::span<ChunkJob> jobs);

}  // namespace sparsefeed::formats::binpack
