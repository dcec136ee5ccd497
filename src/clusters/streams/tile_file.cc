#include "clusters/streams/tile_file.h"

#include "base/io_watch.h"
#include "clusters/layouts/lazy_nag.h"
#include "clusters/operations/batch.h"

namespace sparsefeed::stream {
namespace {

// For each node: its number, its size or batch element, and two links that a filter left out or a
// selection widens.
constexpr uint64_t kExtraBytesPerNode = 16;
constexpr uint64_t kBookkeepingBytes = 64 << 10;

void use_file(const ListedFile& file, const TileReading& reading, TileFile::Extent extent,
              const clusters::TileUse& use) {
  if (extent == TileFile::Extent::kWhole)
    return use(clusters::Tile::open(file.location, reading.load));
  reading.mapped->use(file.location, reading.load, use);
}

// A tile is valid only within its own read, so the reads are nested.
void open_rest(std::span<const TileFile* const> files, std::vector<clusters::Tile> opened,
               const ReadTogether& read) {
  if (opened.size() == files.size()) return read(opened);
  files[opened.size()]->read(TileFile::Extent::kPart, [&](const clusters::Tile& tile) {
    std::vector<clusters::Tile> more = opened;
    more.push_back(tile);
    open_rest(files, std::move(more), read);
    return std::vector<clusters::Nag>();
  });
}

}  // namespace

std::string TileReading::key() const { return fmt::format("{} {}", preload, load.key()); }

TileSize TileSize::measure(const ListedFile& file, const TileReading& reading,
                           const std::optional<clusters::PieceOptions>& pieces) {
  return read_unchanged(file, [&] {
    TileSize size;
    using Extent = TileFile::Extent;
    const Extent extent = reading.picks && !reading.preload ? Extent::kPart : Extent::kWhole;
    use_file(file, reading, extent, [&](const clusters::Tile& tile) {
      for (const clusters::LazyLevel& level : tile.source().levels) {
        if (level.left_out.empty() || !size.note.empty()) continue;
        size.note = fmt::format("{}: {} is left out, as is any other key that holds no numbers",
                                level.place, quote(level.left_out[0]));
      }
      size.bytes = kBookkeepingBytes + tile.byte_size();
      for (int level = tile.first_level(); level <= tile.last_level(); ++level) {
        size.bytes += kExtraBytesPerNode * tile.node_count(level);
        if (level == 1) size.segments = tile.node_count(level);
      }
      if (pieces) size.pieces = plan_pieces(tile, *pieces);
    });
    return size;
  });
}

std::vector<clusters::Nag> TileFile::read(Extent extent, const Read& read) const {
  return read_unchanged(file_, [&] {
    if (reading_->preload) return read(preloaded());
    std::vector<clusters::Nag> result;
    use_file(file_, *reading_, extent, [&](const clusters::Tile& tile) { result = read(tile); });
    return result;
  });
}

clusters::Tile TileFile::preloaded() const {
  std::unique_lock lock(mutex_, std::defer_lock);
  {
    // Whoever holds it is reading this file.
    const IoWatch::Scope watched(file_.location.name);
    lock.lock();
  }
  if (!preloaded_)
    preloaded_ = read_unchanged(
        file_, [&] { return clusters::Tile::open(file_.location, reading_->load).preload(); });
  return *preloaded_;
}

void read_together(std::span<const TileFile* const> files, const ReadTogether& read) {
  open_rest(files, {}, read);
}

clusters::Nag collate(std::span<const clusters::Nag> elements, std::span<const Origin> origins) {
  try {
    return clusters::batch(elements);
  } catch (const Error& error) {
    std::string files;
    for (size_t i = 0; i < origins.size(); ++i) {
      if (i > 0 && origins[i].file == origins[i - 1].file) continue;
      files += fmt::format("{}{} is {}", i == 0 ? "" : ", ", i, origins[i].file);
    }
    fail(error.kind(), "{} (element {})", error.what(), files);
  }
}

}  // namespace sparsefeed::stream
