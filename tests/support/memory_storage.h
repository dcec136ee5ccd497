#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "storage/storage.h"
#include "support/files.h"

namespace sparsefeed::test {

// Files in memory, whose reads fail or stall on command. Thread-safe.
class MemoryStorage final : public Storage {
 public:
  // Putting a name again changes that file, also for those who have it open.
  void put(const std::string& name, Bytes bytes);

  // These two apply to the reads that reach past `offset`, until `heal`.
  void fail_reads(const std::string& name, uint64_t offset = 0);
  void stall_reads(const std::string& name, uint64_t offset = 0);
  void heal(const std::string& name);

  void wait_for_stalled_read() const;
  uint64_t bytes_read() const;

  // A stamped and identified file, as a listing gives it.
  ListedFile listed(const std::string& name) const;

  std::unique_ptr<Search> search(const std::string& pattern, Match match) const override;
  std::unique_ptr<StoredFile> open(const FileLocation& location) const override;

 private:
  class OpenFile;

  struct Stored {
    Bytes bytes;
    int64_t version = 0;
    uint64_t fails_from = UINT64_MAX;
    uint64_t stalls_from = UINT64_MAX;
  };

  void read(const std::string& name, uint64_t offset, std::span<uint8_t> out) const;

  mutable std::mutex mutex_;  // guards the rest
  mutable std::condition_variable changed_;
  std::map<std::string, Stored> files_;
  mutable int stalled_ = 0;
  mutable uint64_t bytes_read_ = 0;
};

}  // namespace sparsefeed::test
