// Tiles for selecting and sampling. A few percent of a tile's points touch all its pages, so pread
// would copy the whole file. A mapping touches only their cache lines, and is kept for the next use
// because filling its page tables costs as much again.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

namespace sparsefeed {
struct FileLocation;
}

namespace sparsefeed::clusters {

class Tile;
struct LoadOptions;

// It may be called a second time, if the mapping broke during the first. It must not keep the tile.
using TileUse = std::function<void(const Tile&)>;

// Thread-safe.
class MappedTiles {
 public:
  class Kept;

  // What is kept of a tile is its mapping, where its datasets are and where each node's edges
  // start, and no rows. `most_bytes` bounds the memory of all that, page tables included.
  explicit MappedTiles(uint64_t most_bytes);
  ~MappedTiles();

  // The handler "tile-mapped" takes files on a local filesystem, and "tile-opened" all others.
  void use(const FileLocation& file, const LoadOptions& options, const TileUse& use);

  // Until its mapping is released, a deleted file keeps its disk space. Returns how many are left.
  size_t release(std::chrono::steady_clock::time_point unused_since);

 private:
  std::unique_ptr<Kept> kept_;
};

}  // namespace sparsefeed::clusters
