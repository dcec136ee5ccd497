// What must be known of some files before they can be read as a stream reads them.
#pragma once

#include <span>
#include <vector>

#include "offline/scan.h"

namespace sparsefeed::offline {

// Unwraps a file without decoding it, and calls `visit` for each block until that returns false.
// If it reaches the end, the file's blocks are known from then on.
void walk_blocks(Input& file, Terminal& terminal, const std::function<bool(uint64_t)>& visit);

// The wanted blocks of some files, by place. Every file's blocks must be known.
class Places {
 public:
  Places(std::span<const Input> files, const BlockChoice& wanted);

  uint64_t size() const { return blocks_.size(); }
  Stop operator[](uint64_t place) const {
    return {blocks_[place].first, blocks_[place].second, place};
  }

 private:
  std::vector<std::pair<uint32_t, uint32_t>> blocks_;
};

struct SourceToSample {
  std::span<Input> files;
  BlockChoice wanted;
  double weight = 1;
};

// The tables that a stream of these sources has. Only balancing needs a sample, and for that,
// wrapped files are unwrapped twice: to count their blocks, and to reach the sampled ones.
filter::FilterTables calibrate(const filter::Settings& settings,
                               std::span<const SourceToSample> sources, chess::Fields needs,
                               const Session& session);

}  // namespace sparsefeed::offline
