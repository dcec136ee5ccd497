#include "clusters/streams/tile_file.h"

#include "base/io_watch.h"
#include "clusters/operations/batch.h"
#include "clusters/operations/mapped_tiles.h"

namespace sparsefeed::stream {
namespace {

// For each node: its number, its size or batch element, and two links that a filter left out or a
// selection widens.
constexpr uint64_t kExtraBytesPerNode = 16;
constexpr uint64_t kBookkeepingBytes = 64 << 10;

}  // namespace

std::string TileReading::key() const { return fmt::format("{} {}", preload, load.key()); }

TileFile::TileFile(ListedFile file, std::shared_ptr<const TileReading> reading)
    : file_(std::move(file)), reading_(std::move(reading)) {
  const auto measure = [&](const clusters::Tile& tile) {
    bytes_ = kBookkeepingBytes + tile.byte_size();
    for (int level = tile.first_level(); level <= tile.last_level(); ++level) {
      bytes_ += kExtraBytesPerNode * tile.node_count(level);
      if (level == 1) segments_ = tile.node_count(level);
    }
  };
  read_unchanged(file_, [&] {
    use_file(reading_->picks && !reading_->preload ? Extent::kPart : Extent::kWhole, measure);
    return true;
  });
}

std::vector<clusters::Nag> TileFile::read(Extent extent, const Read& read) const {
  return read_unchanged(file_, [&] {
    if (reading_->preload) return read(preloaded());
    std::vector<clusters::Nag> result;
    use_file(extent, [&](const clusters::Tile& tile) { result = read(tile); });
    return result;
  });
}

void TileFile::use_file(Extent extent, const clusters::TileUse& use) const {
  if (extent == Extent::kWhole) return use(open());
  clusters::use_tile(file_.location, reading_->load, use);
}

clusters::Tile TileFile::open() const {
  return clusters::Tile::open(file_.location, reading_->load);
}

clusters::Tile TileFile::preloaded() const {
  std::unique_lock lock(mutex_, std::defer_lock);
  {
    // Whoever holds it is reading this file.
    const IoWatch::Scope watched(file_.location.name);
    lock.lock();
  }
  if (!preloaded_) preloaded_ = read_unchanged(file_, [&] { return open().preload(); });
  return *preloaded_;
}

clusters::Nag collate(std::span<const clusters::Nag> elements, std::span<const Origin> origins) {
  try {
    return clusters::batch(elements);
  } catch (const Error& error) {
    std::string files;
    for (size_t i = 0; i < origins.size(); ++i) {
      if (i > 0 && origins[i].file == origins[i - 1].file) continue;
      files += fmt::format("{}{} is {}", i == 0 ? "" : ", ", i, origins[i].file->location.name);
    }
    fail(error.kind(), "{} (element {})", error.what(), files);
  }
}

}  // namespace sparsefeed::stream
