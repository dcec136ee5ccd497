// The steps of opening that look into a stream's files. Streams that read the same files in the
// same way share them, whatever their seed or filter.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "positions/position_file.h"
#include "positions/settings.h"
#include "stream/file_list.h"

namespace sparsefeed {
class DiskCache;
}

namespace sparsefeed::positions {

// What a server has for reading position files. It must outlive the engine.
struct Resources {
  const Storage& storage;
  DiskCache& disk_cache;
  uint64_t memory_bytes;  // the engine's budget
};

// The files of all of a stream's sources.
struct FileSet final : stream::Product {
  size_t bytes() const override { return memory_bytes + unpacked_bytes; }
  Retention retention() const override {
    return rests_on_disk || has_fetched ? Retention::kNone : Retention::kLasting;
  }

  size_t source_count() const { return starts.size() - 1; }
  std::span<const PositionFile> of_source(size_t source) const {
    return std::span(files).subspan(starts[source], starts[source + 1] - starts[source]);
  }

  std::string key;
  std::vector<PositionFile> files;
  std::vector<size_t> starts;  // of each source's files, and the end of the last
  uint64_t memory_bytes = 0;
  uint64_t unpacked_bytes = 0;  // in memory
  bool rests_on_disk = false;   // it pins entries of the disk cache, or says which there are
  bool has_fetched = false;     // some files are remote, and pin their copies
  uint64_t window_wanted = 0;   // if not 0, there are no files, for zstd needed so much memory
};

// Tells each file's format, from its start.
stream::Step examine_files(const std::shared_ptr<const stream::FileList>& list,
                           const std::shared_ptr<const OrderSettings>& settings,
                           stream::Then<FileSet> then);

// Unpacks and indexes those that need it.
stream::NextStep prepare_files(const std::shared_ptr<const FileSet>& examined,
                               const Resources& resources, stream::Then<FileSet> then);

}  // namespace sparsefeed::positions
