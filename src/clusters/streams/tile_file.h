#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "clusters/operations/mapped_tiles.h"
#include "clusters/operations/pieces.h"
#include "clusters/operations/tile.h"
#include "clusters/streams/files.h"

namespace sparsefeed::stream {

// How tiles are read. None of it changes their order.
struct TileReading {
  std::string key() const;

  clusters::MappedTiles* mapped = nullptr;  // needed for parts; it must outlive the engine
  clusters::LoadOptions load;
  bool preload = false;  // keep each tile in memory from its first use on
  bool picks = false;    // parts are wanted: a hint, and no part of the key
};

struct TileSize {
  // Throws if the file is no tile, lacks the levels that are asked for, or cannot be cut.
  static TileSize measure(const ListedFile& file, const TileReading& reading,
                          const std::optional<clusters::PieceOptions>& pieces = std::nullopt);

  std::string note;  // on keys that are left out, if any
  // Of the whole tile with node numbers added and its links widened. It also bounds a preloaded
  // tile's, and the scratch memory of a selection.
  uint64_t bytes = 0;
  uint64_t segments = 0;                // the nodes of level 1, or 0 if that is not loaded
  std::vector<clusters::Piece> pieces;  // if it is to be cut
};

// One tile of a stream or a call, measured but not held open. Thread-safe.
class TileFile {
 public:
  TileFile(ListedFile file, TileSize size, std::shared_ptr<const TileReading> reading)
      : file_(std::move(file)), size_(std::move(size)), reading_(std::move(reading)) {}

  const ListedFile& listed() const { return file_; }
  const TileSize& size() const { return size_; }

  using Read = std::function<std::vector<clusters::Nag>(const clusters::Tile&)>;
  // How much of it is read. A mapping would gain nothing on the whole.
  enum class Extent { kWhole, kPart };

  // Throws if the file has changed, also when the tile is in memory.
  std::vector<clusters::Nag> read(Extent extent, const Read& read) const;

 private:
  clusters::Tile preloaded() const;

  ListedFile file_;
  TileSize size_;
  std::shared_ptr<const TileReading> reading_;
  mutable std::mutex mutex_;  // guards the one below
  mutable std::optional<clusters::Tile> preloaded_;
};

// Calls `read` with all of these tiles open for selections.
using ReadTogether = std::function<void(std::span<const clusters::Tile>)>;
void read_together(std::span<const TileFile* const> files, const ReadTogether& read);

// clusters::batch, with errors that name the elements' files.
clusters::Nag collate(std::span<const clusters::Nag> elements, std::span<const Origin> origins);

}  // namespace sparsefeed::stream
