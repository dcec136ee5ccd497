#include "positions/block_list.h"

#include <algorithm>

namespace sparsefeed::stream {
namespace {

constexpr uint64_t kMaxBlocks = uint64_t{1} << 28;

}  // namespace

BlockList::BlockList(std::vector<PositionFile> files, const std::optional<Part>& part,
                     PartKey part_key)
    : files_(std::move(files)) {
  uint64_t blocks = 0;
  for (const PositionFile& file : files_) {
    const uint64_t start = file_starts_.emplace_back(blocks);
    const uint64_t bytes = file.size();
    unwrapped_bytes_ += file.unwrapped_bytes();
    blocks += formats::block_count(bytes);
    if (blocks > kMaxBlocks) {
      fail(ErrorKind::kLimit, "{}: with it, one source has more than {} TiB", file.location.name,
           kMaxBlocks >> 20);
    }
    if (!part) {
      file_bytes_ += bytes;
      continue;
    }
    const uint64_t key = part_key == PartKey::kId ? file.id : file.detection().start_hash;
    for (uint64_t index = 0; index < blocks - start; ++index) {
      if (!part->contains(key, index)) continue;
      in_part_.push_back(static_cast<uint32_t>(start + index));
      file_bytes_ += std::min(formats::kBlockBytes, bytes - index * formats::kBlockBytes);
    }
  }
  size_ = part ? in_part_.size() : blocks;
}

size_t BlockList::memory_bytes() const {
  constexpr size_t kBytesPerFile = 1024;
  return files_.size() * kBytesPerFile + in_part_.capacity() * sizeof(uint32_t);
}

BlockList::Block BlockList::operator[](uint64_t place) const {
  const uint64_t number = in_part_.empty() ? place : in_part_[place];
  const auto start = std::ranges::upper_bound(file_starts_, number) - 1;
  return {&files_[start - file_starts_.begin()], number - *start};
}

}  // namespace sparsefeed::stream
