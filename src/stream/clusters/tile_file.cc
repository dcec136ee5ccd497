#include "stream/clusters/tile_file.h"

#include "base/io_watch.h"
#include "clusters/batch.h"

namespace sparsefeed::stream {
namespace {

// For each node: its number, its size or batch element, and two links that a filter left out or a
// selection widens.
constexpr uint64_t kExtraBytesPerNode = 16;
constexpr uint64_t kBookkeepingBytes = 64 << 10;

std::string key_of(const clusters::LoadOptions::Keys& keys) {
  if (!keys) return "all";
  std::string text = "only";
  for (const std::string& key : *keys) text += fmt::format(" {}:{}", key.size(), key);
  return text;
}

}  // namespace

std::string TileReading::key() const {
  return fmt::format("{} {} {} ({}) ({})", preload, load.low ? std::to_string(*load.low) : "first",
                     load.high, key_of(load.keys), load.keys_low ? key_of(load.keys_low) : "same");
}

TileFile::TileFile(ListedFile file, std::shared_ptr<const TileReading> reading)
    : file_(std::move(file)), reading_(std::move(reading)) {
  bytes_ = read_unchanged(file_, [&] {
    const clusters::Tile tile = open();
    uint64_t bytes = kBookkeepingBytes + tile.byte_size();
    for (int level = tile.first_level(); level <= tile.last_level(); ++level) {
      bytes += kExtraBytesPerNode * tile.node_count(level);
      if (level == 1) segments_ = tile.node_count(level);
    }
    return bytes;
  });
}

std::vector<clusters::Nag> TileFile::read(const Read& read) const {
  return read_unchanged(file_, [&] { return read(reading_->preload ? preloaded() : open()); });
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
