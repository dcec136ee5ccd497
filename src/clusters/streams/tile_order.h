// The order of a stream of tiles, as docs/cluster-order.md defines it.
#pragma once

#include <memory>
#include <vector>

#include "clusters/streams/epochs.h"
#include "clusters/streams/tile_file.h"
#include "stream/order.h"

namespace sparsefeed::stream {

// It holds nothing: an encoder asks the order which tile an item is, and reads that.
struct TileWindow final : Window {
  explicit TileWindow(uint64_t tiles) : count(tiles) {}

  size_t bytes() const override { return 0; }
  uint64_t size() const override { return count; }

  uint64_t count;
};

class TileOrder final : public Order {
 public:
  using WindowType = TileWindow;
  using Tiles = std::vector<std::unique_ptr<const TileFile>>;

  struct Item {
    const TileFile* tile = nullptr;
    const clusters::Piece* piece = nullptr;  // null for the whole tile
    uint64_t epoch = 0;
    uint64_t sample_key = 0;
  };

  // No source may be empty. `sizes` has all sources' in a row.
  TileOrder(EpochSettings settings, const TileReading& reading, const FilesBySource& sources,
            std::span<const TileSize> sizes);

  Item item(uint64_t window, uint64_t offset) const;
  const Tiles& tiles() const { return tiles_; }
  // The largest of TileSize::bytes, and the most that a tile has for each of its segments.
  uint64_t largest_tile_bytes() const { return largest_tile_bytes_; }
  uint64_t largest_segment_bytes() const { return largest_segment_bytes_; }
  uint64_t largest_piece_bytes() const { return largest_piece_bytes_; }

  // Preloaded tiles count in full from the start, since the cache asks only once.
  size_t bytes() const override { return listed_bytes_ + outline_.resident_bytes; }
  Retention retention() const override {
    const bool is_worth_more = outline_.resident_bytes > 0 && retention_ == Retention::kBrief;
    return is_worth_more ? Retention::kLasting : retention_;
  }
  const Outline& outline() const override { return outline_; }
  Job window_job(uint64_t window) const override;

 private:
  void add_items(const TileFile& tile);

  EpochSettings settings_;
  SourceMix mix_;
  Retention retention_;
  Tiles tiles_;
  std::vector<Item> items_;           // of one epoch of each source, unshuffled
  std::vector<size_t> starts_ = {0};  // of each source's items, and the end of the last
  size_t listed_bytes_ = 0;
  uint64_t largest_tile_bytes_ = 0;
  uint64_t largest_segment_bytes_ = 0;
  uint64_t largest_piece_bytes_ = 0;
  Outline outline_;
};

}  // namespace sparsefeed::stream
