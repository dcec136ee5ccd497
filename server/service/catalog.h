#pragma once

#include "clusters/operations/mapped_tiles.h"
#include "server/settings/datasets.h"
#include "storage/disk_cache.h"
#include "storage/storage.h"

namespace sparsefeed::server {

// What a request may name and use. All of it outlives every call, but for the datasets, which may
// go with a reload.
struct Catalog {
  const Storage& roots;
  DiskCache& disk_cache;
  clusters::MappedTiles& mapped_tiles;
  const Datasets& datasets;
  uint64_t memory_bytes;  // the server's budget
};

}  // namespace sparsefeed::server
