#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "storage/file.h"

namespace sparsefeed::clusters {

// Reads a file for the thread that holds the library lock, without letting a slow or hung file keep
// the lock from others. A system call cannot be interrupted, so bytes that are not in memory are
// read on a second thread. If that fails, or takes long while another thread wants the lock, the
// read is left unfinished for the caller to wait for without the lock. The library lock guards it.
class YieldingReader {
 public:
  // Successive bytes of the file.
  struct Extent {
    uint64_t offset = 0;
    std::vector<uint8_t> bytes;
  };

  // A read of at least `size` bytes from `offset` on. Destroying it may wait for the file.
  struct Unfinished {
    uint64_t offset = 0;
    size_t size = 0;
    std::shared_future<std::shared_ptr<const Extent>> result;
  };

  // Reads the file's start, so it must be called without the lock. `file` must outlive the reader.
  explicit YieldingReader(const DiskFile& file);

  uint64_t size() const { return file_.size(); }

  // Begins an attempt at some work. `awaited` holds the results of the reads that earlier attempts
  // left unfinished, so that every attempt gets further than the last.
  void begin_attempt(std::span<const Extent> awaited) { awaited_ = awaited; }

  // Fills `out`, with zeros past the file's end. False from the first unfinished read of an attempt
  // on.
  bool read(uint64_t offset, std::span<uint8_t> out) noexcept;

  bool has_unfinished() const { return unfinished_.has_value(); }
  Unfinished take_unfinished() { return *std::exchange(unfinished_, std::nullopt); }

  // Keeps a small extent for later reads, in place of the least recently used one.
  void remember(std::shared_ptr<const Extent> extent);

 private:
  bool copy_from_memory(uint64_t offset, std::span<uint8_t> out);
  bool read_from_page_cache(uint64_t offset, std::span<uint8_t> out) const;
  bool read_on_second_thread(uint64_t offset, std::span<uint8_t> out);

  const DiskFile& file_;
  std::span<const Extent> awaited_;
  std::deque<std::shared_ptr<const Extent>> recent_;  // the most recently used first
  std::optional<Unfinished> unfinished_;
};

}  // namespace sparsefeed::clusters
