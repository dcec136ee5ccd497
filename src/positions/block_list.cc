#include "positions/block_list.h"

#include <algorithm>

namespace sparsefeed::positions {
namespace {

constexpr uint64_t kMaxBlocks = uint64_t{1} << 28;

}  // namespace

BlockList::BlockList(std::span<const PositionFile> files, const BlockChoice& choice)
    : files_(files) {
  uint64_t blocks = 0;
  for (const PositionFile& file : files_) {
    const uint64_t start = file_starts_.emplace_back(blocks);
    const uint64_t bytes = file.size.value();
    blocks += formats::block_count(bytes);
    if (blocks > kMaxBlocks) {
      fail(ErrorKind::kLimit, "{}: with it, one source has more than {} TiB", file.location.name,
           kMaxBlocks >> 20);
    }
    if (!choice.part) {
      file_bytes_ += bytes;
      continue;
    }
    for (uint64_t index = 0; index < blocks - start; ++index) {
      if (!choice.contains(file, index)) continue;
      in_part_.push_back(static_cast<uint32_t>(start + index));
      file_bytes_ += std::min(formats::kBlockBytes, bytes - index * formats::kBlockBytes);
    }
  }
  size_ = choice.part ? in_part_.size() : blocks;
}

size_t BlockList::memory_bytes() const {
  return file_starts_.capacity() * sizeof(uint64_t) + in_part_.capacity() * sizeof(uint32_t);
}

BlockList::Location BlockList::operator[](uint64_t place) const {
  const uint64_t number = in_part_.empty() ? place : in_part_[place];
  const auto start = std::ranges::upper_bound(file_starts_, number) - 1;
  return {static_cast<size_t>(start - file_starts_.begin()), number - *start};
}

}  // namespace sparsefeed::positions
