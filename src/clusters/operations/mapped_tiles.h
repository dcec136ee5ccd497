// Tiles for selecting and sampling. A few percent of a tile's points touch all its pages, so pread
// would copy the whole file. A mapping touches only their cache lines, and is kept for the next use
// because filling its page tables costs as much again.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <variant>

#include "base/dispatcher.h"
#include "clusters/operations/tile.h"

namespace sparsefeed::clusters {

// It may be called a second time, if the mapping broke during the first. It must not keep the tile.
using TileUse = std::function<void(const Tile&)>;

using TilePaths = Dispatcher<std::monostate, std::monostate(const FileLocation& file,
                                                            const LoadOptions&, const TileUse&)>;

// "tile-mapped" takes files on a local filesystem. "tile-opened" is Tile::open.
TilePaths& tile_paths();

inline void use_tile(const FileLocation& file, const LoadOptions& options, const TileUse& use) {
  tile_paths()({}, file, options, use);
}

// What is kept of a tile is its mapping, where its datasets are and where each node's edges start,
// and no rows. This bounds the memory of all that, page tables included. It starts at 32 MiB.
void keep_mapped_tiles(uint64_t bytes);

// Until its mapping is released, a deleted file keeps its disk space. Returns how many are left.
size_t release_mapped_tiles(std::chrono::steady_clock::time_point unused_since);

}  // namespace sparsefeed::clusters
