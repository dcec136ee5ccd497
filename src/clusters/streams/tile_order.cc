#include "clusters/streams/tile_order.h"

#include <algorithm>

#include "base/random.h"

namespace sparsefeed::stream {

TileOrder::TileOrder(EpochSettings settings, const TileReading& reading,
                     const FilesBySource& sources, std::span<const TileSize> sizes)
    : settings_(std::move(settings)),
      mix_(settings_.sources),
      outline_{.uniform = true, .items = sizes.size()} {
  if (!settings_.cyclic) outline_.windows = 1;
  const auto shared_reading = std::make_shared<const TileReading>(reading);
  for (const std::vector<ListedFile>& files : sources) {
    for (const ListedFile& file : files) {
      const TileSize& size = sizes[tiles_.size()];
      tiles_.push_back(std::make_unique<TileFile>(file, size, shared_reading));
      listed_bytes_ += sizeof(TileFile) + file.memory_bytes();
      largest_tile_bytes_ = std::max(largest_tile_bytes_, size.bytes);
      largest_segment_bytes_ =
          std::max(largest_segment_bytes_, 1 + size.bytes / std::max<uint64_t>(1, size.segments));
      if (reading.preload) outline_.resident_bytes += size.bytes;
    }
    starts_.push_back(tiles_.size());
  }
}

TileOrder::Item TileOrder::item(uint64_t window, uint64_t offset) const {
  const auto [source, turn] = mix_[window * tiles_.size() + offset];
  const uint64_t count = starts_[source + 1] - starts_[source];
  const uint64_t epoch = turn / count;
  const uint64_t file = settings_.file_at(source, epoch, count, turn % count);
  return {tiles_[starts_[source] + file].get(), epoch,
          make_key(kSampleKey, settings_.seed, source, epoch, file)};
}

Job TileOrder::window_job(uint64_t /*window*/) const {
  const auto window = std::make_shared<TileWindow>(tiles_.size());
  for (const auto& tile : tiles_) {
    if (!tile->size().note.empty()) window->notices.try_emplace("keys left out", tile->size().note);
  }
  return job_at_hand(window);
}

}  // namespace sparsefeed::stream
