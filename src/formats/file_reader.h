#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "formats/needs.h"

namespace sparsefeed::formats {

class UnwrappedFile;

// An open position file of any format and size, for the offline commands. A wrapped one (gzip,
// zstd, UTF-16) is unwrapped as far as it is read, and its memory stays bounded as long as
// `release_before` follows the reading. Thread-safe.
class FileReader {
 public:
  struct Request {
    uint64_t index = 0;  // of a block that the file has
    uint64_t key = 0;    // of its random draws
  };

  // Throws if it cannot be opened, or its format cannot be told. An empty file has no blocks.
  explicit FileReader(const FileLocation& location, Interpretation interpretation = {});
  ~FileReader();

  // As it lies on the disk, for its name, size, stamp and id.
  const DiskFile& stored() const { return stored_; }
  const Detection& detection() const { return detection_; }
  const Format& format() const { return *detection_.format; }
  chess::Fields fields() const { return detection_.fields; }  // fills not included

  // "gzip", "zstd, UTF-16" and the like, or empty.
  std::string wrapping() const;

  void require(const Needs& needs) const;

  // As formats::check_labels. It must come before any release.
  void check_labels() const;

  // None for a wrapped file. Any other can be read in any order.
  std::optional<uint64_t> block_count() const;

  // For a wrapped file this unwraps all up to that block, and keeps what was not released.
  bool has_block(uint64_t index) const;

  // The blocks before `index` will not be asked for again, and none is being read. It may lie far
  // ahead, to skip. One thread at a time may call this.
  void release_before(uint64_t index);

  // About how many of the stored bytes it takes to reach a block that was read just now.
  uint64_t stored_bytes_before(uint64_t index) const;

  // Where a compressed file is cut short or corrupt, its last block reports that as damage.
  std::vector<BlockContents> read(std::span<const Request> requests,
                                  const ReadOptions& options) const;

 private:
  const ByteSource& bytes() const;
  Block block_at(const Request& request) const;

  Interpretation interpretation_;
  DiskFile stored_;
  std::unique_ptr<UnwrappedFile> unwrapped_;  // null if there is no wrapping
  Detection detection_;
  mutable BlockIndex block_index_;
  std::atomic<uint64_t> released_ = 0;
};

}  // namespace sparsefeed::formats
