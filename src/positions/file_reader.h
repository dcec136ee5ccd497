#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "positions/position_file.h"

namespace sparsefeed {
class UnwrappedFile;
}

namespace sparsefeed::positions {

// An open PositionFile, which must outlive it. A wrapped file without an unpacked copy is unpacked
// as far as it is read, and its memory stays bounded as long as `release_before` follows the
// reading. Any other can be read in any order. Thread-safe.
class FileReader {
 public:
  struct Request {
    const FileReader* reader = nullptr;
    uint64_t index = 0;  // of a block that the file has
    uint64_t key = 0;    // of its random draws
  };

  // Decodes and filters blocks of any files, those of one format side by side. Where a compressed
  // file is cut short or corrupt, its last block reports that as damage. Throws if a file has
  // changed, for what was read meanwhile must not pass for its contents.
  static std::vector<formats::BlockContents> read(std::span<const Request> requests,
                                                  const formats::ReadOptions& options);

  // Damaged text is placed by line in the first `numbered_blocks`, and after them by byte.
  explicit FileReader(const PositionFile& file, uint64_t numbered_blocks = UINT64_MAX);
  ~FileReader();

  const ByteSource& contents() const;

  // As formats::check_labels. It must come before any release.
  void check_labels() const;

  bool has_block(uint64_t index) const;

  // The blocks before `index` will not be asked for again, and none is being read. It may lie far
  // ahead, to skip. One thread at a time may call this.
  void release_before(uint64_t index);

  // About how many of the stored bytes it takes to reach a block that was read just now.
  uint64_t stored_bytes_before(uint64_t index) const;

 private:
  formats::Block block_at(uint64_t index, uint64_t key) const;

  const PositionFile& file_;
  const uint64_t numbered_blocks_;
  std::unique_ptr<File> opened_;
  std::unique_ptr<UnwrappedFile> unwrapped_;  // null if `opened_` has the contents
  mutable formats::BlockIndex own_index_;     // unless the file has one
  std::atomic<uint64_t> released_ = 0;
};

}  // namespace sparsefeed::positions
