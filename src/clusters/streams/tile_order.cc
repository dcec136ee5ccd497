#include "clusters/streams/tile_order.h"

#include <algorithm>

#include "base/random.h"

namespace sparsefeed::stream {

TileOrder::TileOrder(EpochSettings settings, const TileReading& reading,
                     const FilesBySource& sources, std::span<const TileSize> sizes)
    : settings_(std::move(settings)),
      mix_(settings_.sources),
      retention_(retention_for(sources)),
      outline_{.uniform = true} {
  if (!settings_.cyclic) outline_.windows = 1;
  const auto shared_reading = std::make_shared<const TileReading>(reading);
  for (const std::vector<ListedFile>& files : sources) {
    for (const ListedFile& file : files) {
      const TileSize& size = sizes[tiles_.size()];
      tiles_.push_back(std::make_unique<TileFile>(file, size, shared_reading));
      add_items(*tiles_.back());
      listed_bytes_ += sizeof(TileFile) + file.memory_bytes();
      largest_tile_bytes_ = std::max(largest_tile_bytes_, size.bytes);
      largest_segment_bytes_ =
          std::max(largest_segment_bytes_, 1 + size.bytes / std::max<uint64_t>(1, size.segments));
      if (reading.preload) outline_.resident_bytes += size.bytes;
    }
    starts_.push_back(items_.size());
  }
  outline_.items = items_.size();
  listed_bytes_ += items_.size() * sizeof(Item);
}

void TileOrder::add_items(const TileFile& tile) {
  const TileSize& size = tile.size();
  if (size.pieces.empty()) items_.push_back({&tile});
  uint64_t points = 0;
  for (const clusters::Piece& piece : size.pieces) points += piece.core_points;
  // A piece may have more segments and edges for its points than its tile: allow for twice that.
  const uint64_t point_bytes = 2 * (1 + size.bytes / std::max<uint64_t>(1, points));
  for (const clusters::Piece& piece : size.pieces) {
    items_.push_back({&tile, &piece});
    listed_bytes_ += sizeof(piece);
    largest_piece_bytes_ =
        std::max(largest_piece_bytes_, std::min(size.bytes, (1 + piece.points) * point_bytes));
  }
}

TileOrder::Item TileOrder::item(uint64_t window, uint64_t offset) const {
  const auto [source, turn] = mix_[window * items_.size() + offset];
  const uint64_t count = starts_[source + 1] - starts_[source];
  const uint64_t epoch = turn / count;
  const uint64_t place = settings_.file_at(source, epoch, count, turn % count);
  const Item& listed = items_[starts_[source] + place];
  return {listed.tile, listed.piece, epoch,
          make_key(kSampleKey, settings_.seed, source, epoch, place)};
}

Job TileOrder::window_job(uint64_t /*window*/) const {
  const auto window = std::make_shared<TileWindow>(items_.size());
  for (const auto& tile : tiles_) {
    if (!tile->size().note.empty()) window->notices.try_emplace("keys left out", tile->size().note);
  }
  return job_at_hand(window);
}

}  // namespace sparsefeed::stream
