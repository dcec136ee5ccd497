#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "positions/keys.h"
#include "positions/position_file.h"

namespace sparsefeed::stream {

// The blocks of one source, or of one part of it, numbered from 0: their "places". Immutable.
class BlockList {
 public:
  struct Block {
    const PositionFile* file;
    uint64_t index;  // in the file
  };

  BlockList(std::vector<PositionFile> files, const std::optional<Part>& part, PartKey part_key);

  uint64_t size() const { return size_; }
  uint64_t file_bytes() const { return file_bytes_; }  // in its blocks
  uint64_t unwrapped_bytes() const { return unwrapped_bytes_; }
  size_t memory_bytes() const;  // beside those
  const std::vector<PositionFile>& files() const { return files_; }

  Block operator[](uint64_t place) const;

 private:
  std::vector<PositionFile> files_;
  std::vector<uint64_t> file_starts_;  // counting the blocks of all parts
  std::vector<uint32_t> in_part_;      // empty without a part
  uint64_t size_ = 0;
  uint64_t file_bytes_ = 0;
  uint64_t unwrapped_bytes_ = 0;
};

}  // namespace sparsefeed::stream
