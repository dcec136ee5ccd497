#include "clusters/streams/tile_order.h"

#include <algorithm>

#include "base/random.h"

namespace sparsefeed::stream {
namespace {

constexpr size_t kBytesPerListedTile = 512;

struct TileWindow final : Window {
  explicit TileWindow(uint64_t tiles) : count(tiles) {}

  size_t bytes() const override { return 0; }
  uint64_t size() const override { return count; }

  uint64_t count;
};

}  // namespace

Job TileOrder::job(const EpochSettings& settings, const TileReading& reading,
                   const std::shared_ptr<const std::vector<std::vector<ListedFile>>>& sources) {
  // One part: opening is nearly all libhdf5, which runs on one thread at a time.
  return {.finish = [settings, reading = std::make_shared<TileReading>(reading), sources] {
    Tiles tiles;
    std::vector<size_t> starts = {0};
    for (const std::vector<ListedFile>& files : *sources) {
      for (const ListedFile& file : files)
        tiles.push_back(std::make_unique<TileFile>(file, reading));
      starts.push_back(tiles.size());
    }
    return std::make_shared<TileOrder>(settings, std::move(tiles), std::move(starts),
                                       reading->preload);
  }};
}

TileOrder::TileOrder(EpochSettings settings, Tiles tiles, std::vector<size_t> starts, bool preload)
    : settings_(std::move(settings)),
      mix_(settings_.sources),
      tiles_(std::move(tiles)),
      starts_(std::move(starts)),
      outline_{.uniform = true, .items = tiles_.size()} {
  if (!settings_.cyclic) outline_.windows = 1;
  for (const auto& tile : tiles_) {
    largest_tile_bytes_ = std::max(largest_tile_bytes_, tile->bytes());
    largest_segment_bytes_ = std::max(largest_segment_bytes_,
                                      1 + tile->bytes() / std::max<uint64_t>(1, tile->segments()));
    if (preload) outline_.resident_bytes += tile->bytes();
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

// Preloaded tiles count in full from the start, since the cache asks only once.
size_t TileOrder::bytes() const {
  return tiles_.size() * kBytesPerListedTile + outline_.resident_bytes;
}

Job TileOrder::window_job(uint64_t /*window*/) const {
  return job_at_hand(std::make_shared<TileWindow>(tiles_.size()));
}

}  // namespace sparsefeed::stream
