#pragma once

#include <optional>
#include <span>
#include <vector>

#include "positions/position_file.h"
#include "stream/part.h"

namespace sparsefeed::positions {

// What of a file, beside a block's number, decides the block's part. Release 1 took the id.
enum class PartKey : uint8_t { kStart, kId };

// Which blocks are read: by default all.
struct BlockChoice {
  bool contains(const PositionFile& file, uint64_t block) const {
    return !part ||
           part->contains(key == PartKey::kId ? file.id : file.detection.start_hash, block);
  }

  std::optional<stream::Part> part;
  PartKey key = PartKey::kStart;
};

// The chosen blocks of one source, numbered from 0: their "places". Immutable.
class BlockList {
 public:
  struct Location {
    size_t file = 0;
    uint64_t block = 0;
  };

  // Every file's size must be known. The files must outlive the list.
  BlockList(std::span<const PositionFile> files, const BlockChoice& choice);

  uint64_t size() const { return size_; }
  uint64_t file_bytes() const { return file_bytes_; }  // in its blocks
  size_t memory_bytes() const;                         // beside the files'
  std::span<const PositionFile> files() const { return files_; }

  Location operator[](uint64_t place) const;

 private:
  std::span<const PositionFile> files_;
  std::vector<uint64_t> file_starts_;  // counting the blocks of all parts
  std::vector<uint32_t> in_part_;      // empty without a part
  uint64_t size_ = 0;
  uint64_t file_bytes_ = 0;
};

}  // namespace sparsefeed::positions
