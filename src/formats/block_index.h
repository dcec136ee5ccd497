#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "formats/block.h"

namespace sparsefeed::formats {

// One number for each block of a file that only a walk from the file's start can give: the lines
// before it, or where its first game starts. The walk goes as far as is asked, once. Thread-safe,
// but callers wait for each other's walks, so streams share an index only once it is complete.
class BlockIndex {
 public:
  // From a block and its entry to the next block's entry. The first block's is 0.
  using Step = uint64_t (*)(const Block& block, uint64_t entry);

  explicit BlockIndex(Step step, std::vector<uint64_t> known = {0})
      : step_(step), known_(std::move(known)) {}

  uint64_t of(const Block& block) {
    const std::lock_guard lock(mutex_);
    for (Block before = block; known_.size() <= block.index;) {
      before.index = known_.size() - 1;
      known_.push_back(step_(before, known_.back()));
    }
    return known_[block.index];
  }

 private:
  const Step step_;
  std::mutex mutex_;
  std::vector<uint64_t> known_;
};

}  // namespace sparsefeed::formats
