#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "storage/disk_cache.h"

namespace sparsefeed::remote {

// An entry of the disk cache that is written in *pieces*, in any order and over any number of
// tries. A hash of each written piece stands after the file's bytes, so a later try can tell which
// reached the disk, and nothing has to be synced. Threads may work on different pieces at once.
class PartialCopy {
 public:
  static constexpr uint64_t kPieceBytes = 1 << 20;

  // Throws if the cache has no room.
  PartialCopy(std::unique_ptr<DiskCache::Writer> writer, uint64_t size);

  size_t pieces() const { return divide_up(size_, kPieceBytes); }
  size_t size_of(size_t piece) const { return std::min(kPieceBytes, size_ - piece * kPieceBytes); }

  // Whether an earlier try claims to have written it, and whether that is so.
  bool is_recorded(size_t piece) const { return earlier_[piece] != 0; }
  bool is_intact(size_t piece, std::vector<uint8_t>& buffer) const;

  void write(size_t piece, std::span<const uint8_t> bytes) const;
  void read(size_t piece, std::vector<uint8_t>& buffer) const;

  std::shared_ptr<const DiskCache::Entry> commit() { return writer_->commit(size_); }
  // Leaves nothing for a later try.
  void discard() { writer_->discard(); }

 private:
  uint64_t record_of(size_t piece) const { return size_ + piece * sizeof(uint64_t); }

  const std::unique_ptr<DiskCache::Writer> writer_;
  const uint64_t size_;
  std::vector<uint64_t> earlier_;
};

}  // namespace sparsefeed::remote
