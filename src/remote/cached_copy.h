#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "remote/service.h"
#include "storage/disk_cache.h"

namespace sparsefeed::remote {

// One version of a remote file in the disk cache, pinned for as long as this lives. Thread-safe.
//
// Once a large compressed file is unpacked, streams read only its *ends*, to identify it and tell
// its format. So those can stand in for it, and a dataset takes its room once and not twice.
class CachedCopy {
 public:
  static std::string name_for(const RemoteFile& file, const std::string& endpoint);

  CachedCopy(DiskCache& cache, std::string name, uint64_t size, bool ends_suffice);

  const std::string& name() const { return name_; }
  std::filesystem::path path() const { return cache_.path() / name_; }
  // The same for every fetch of this version, so that what was made from an earlier one holds.
  const StoredFile::Stamp& stamp() const { return stamp_; }

  // Looks in the cache, anew each time. False if it must be fetched.
  bool find();
  void hold(std::shared_ptr<const DiskCache::Entry> whole);

  std::unique_ptr<StoredFile> open(const FileLocation& location) const;

  // Gives up all but the ends, where that is allowed and worth it.
  void note_unpacked(const FileLocation& location, const std::string& unpacked_name);

 private:
  using Entry = std::shared_ptr<const DiskCache::Entry>;

  std::string ends_name() const;
  bool find_ends();

  DiskCache& cache_;
  const std::string name_;
  const StoredFile::Stamp stamp_;
  const bool ends_suffice_;
  mutable std::mutex mutex_;  // guards the three below
  Entry whole_;
  Entry ends_;
  Entry unpacked_;  // without it the ends are of no use
};

}  // namespace sparsefeed::remote
