// Unpacking a wrapped file once and for all, so that it can be read in any order.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/work_state.h"
#include "storage/disk_cache.h"
#include "storage/unpacker.h"

namespace sparsefeed {

// A wrapped file's contents, in memory or in the disk cache. Immutable, so thread-safe.
struct UnpackedCopy {
  uint64_t size() const { return entry ? entry->size() : bytes.size(); }
  // The copy must outlive the file.
  std::unique_ptr<File> open(const std::string& name) const;

  std::vector<uint8_t> bytes;
  std::shared_ptr<const DiskCache::Entry> entry;  // in their place
};

// The making of one UnpackedCopy, in short turns. Not thread-safe.
class Unpacking {
 public:
  // Contents up to this size stay in memory, where there is room.
  static constexpr uint64_t kSmallBytes = 16 << 20;

  // What several unpackings share. Thread-safe.
  struct Room {
    DiskCache& disk;
    std::atomic<int64_t> memory_bytes;         // left for small contents
    uint64_t window_bytes;                     // for each decoder
    std::atomic<uint64_t> window_refused = 0;  // the size of one that was too large for that
  };

  // The copy in the disk cache, or null. The file needs its id.
  static std::shared_ptr<const UnpackedCopy> find(const ListedFile& file, const Wrapping& wrapping,
                                                  DiskCache& disk);

  // The file needs its id. It and `room` must outlive the unpacking.
  Unpacking(const ListedFile& file, const Wrapping& wrapping, Room& room);

  // Throws for a fault in the wrapping: a checksum that fails leaves every byte in doubt.
  WorkState advance();

  uint64_t taken() const { return unpacker_ ? unpacker_->taken() : 0; }  // of the stored bytes

  // Null until it is done.
  const std::shared_ptr<const UnpackedCopy>& result() const { return result_; }

 private:
  WorkState advance_in_memory();
  WorkState advance_on_disk();
  void write_some(const File& stored);
  size_t read(const File& stored, std::span<uint8_t> out);

  const ListedFile& file_;
  Wrapping wrapping_;
  Room& room_;
  bool in_memory_;
  std::optional<Unpacker> unpacker_;
  std::vector<uint8_t> bytes_;  // the contents, or on the way to the disk two buffers
  std::unique_ptr<DiskCache::Writer> writer_;
  std::shared_ptr<const UnpackedCopy> result_;
};

}  // namespace sparsefeed
