// The order of a stream of tiles, as docs/cluster-order.md defines it.
#pragma once

#include <memory>
#include <vector>

#include "clusters/streams/epochs.h"
#include "clusters/streams/tile_file.h"
#include "stream/order.h"

namespace sparsefeed::stream {

// Its windows hold nothing: encoders ask it which tile an item is, and read that.
class TileOrder final : public Order {
 public:
  using Tiles = std::vector<std::unique_ptr<const TileFile>>;

  struct Item {
    const TileFile* tile = nullptr;
    uint64_t epoch = 0;
    uint64_t sample_key = 0;
  };

  // Opens every file, so that a broken one is found at the start. No source may be empty.
  static Job job(const EpochSettings& settings, const TileReading& reading,
                 const std::shared_ptr<const std::vector<std::vector<ListedFile>>>& sources);

  // `tiles` has all sources' in a row, and `starts` where each source's begin and the last's end.
  TileOrder(EpochSettings settings, Tiles tiles, std::vector<size_t> starts, bool preload);

  Item item(uint64_t window, uint64_t offset) const;
  const Tiles& tiles() const { return tiles_; }
  // The largest of TileFile::bytes, and the most that a tile has for each of its segments.
  uint64_t largest_tile_bytes() const { return largest_tile_bytes_; }
  uint64_t largest_segment_bytes() const { return largest_segment_bytes_; }

  size_t bytes() const override;
  bool lasting() const override { return outline_.resident_bytes > 0; }
  const Outline& outline() const override { return outline_; }
  Job window_job(uint64_t window) const override;

 private:
  EpochSettings settings_;
  SourceMix mix_;
  Tiles tiles_;
  std::vector<size_t> starts_;
  uint64_t largest_tile_bytes_ = 0;
  uint64_t largest_segment_bytes_ = 0;
  Outline outline_;
};

}  // namespace sparsefeed::stream
