#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/progress.h"
#include "positions/position_file.h"
#include "storage/unpacking.h"

namespace sparsefeed::positions {

// Makes one file fit to be read in any order, in short turns: it unpacks a wrapped one, and indexes
// one whose blocks cannot be entered without. Not thread-safe.
class Preparation {
 public:
  static bool is_needed(const PositionFile& file);
  static bool needs_unpacking(const PositionFile& file) {
    return file.wrapping && !file.unpacked && !file.is_empty();
  }

  // Gives a wrapped file its copy in the disk cache, if that has one.
  static void find_copy(PositionFile& file, DiskCache& disk);

  // Throws, with the sums, if the files cannot all be in the disk cache at once.
  static void require_room(std::span<const PositionFile> files, DiskCache& disk);

  // It completes `file`. Both must outlive it.
  Preparation(PositionFile& file, Unpacking::Room& room);

  WorkState advance();

  // In bytes of this file.
  Progress progress() const;

 private:
  WorkState advance_index();
  bool load_index();
  void store_index() const;

  PositionFile& file_;
  DiskCache& disk_;
  std::optional<Unpacking> unpacking_;
  bool is_waiting_ = false;
  std::vector<uint64_t> entries_;  // of the index, so far
};

}  // namespace sparsefeed::positions
