// What must be known of some files before they can be read as a stream reads them.
#pragma once

#include <span>
#include <vector>

#include "offline/scan.h"
#include "positions/source_filters.h"

namespace sparsefeed::offline {

// Unwraps a file without decoding it, and calls `visit` for each block until that returns false.
// If it reaches the end, the file's size is known from then on.
void walk_blocks(PositionFile& file, Terminal& terminal,
                 const std::function<bool(uint64_t)>& visit);

struct SourceToSample {
  std::span<PositionFile> files;
  BlockChoice wanted;
  positions::SourceFilter filter;
  chess::Fields needs;
  double weight = 1;
};

// The tables that a stream of these sources has. Only balancing needs a sample, and for that,
// wrapped files are unwrapped twice: to count their blocks, and to reach the sampled ones.
positions::SourceTables calibrate(std::span<const SourceToSample> sources, const Session& session);

void warn_of_idle_settings(const filter::Settings& filter, Terminal& terminal);

}  // namespace sparsefeed::offline
