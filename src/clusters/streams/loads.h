// Calls that load from HDF5 files, as specs for the engine. They throw for a bad request. `storage`
// must outlive the engine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clusters/layouts/describe.h"
#include "clusters/streams/tile_file.h"
#include "storage/storage.h"
#include "stream/spec.h"

namespace sparsefeed::stream {

inline constexpr size_t kMaxLoadItems = 4096;

struct ContainerLoad {
  std::string path;
  ContainerPlace place;
  clusters::Index index;
  bool update_sub = false;
};

// Without `collate` there must be exactly one item.
Spec load_containers(const Storage& storage, std::vector<ContainerLoad> items, bool collate);

struct NagLoad {
  struct Item {
    std::string path;
    std::vector<clusters::SelectStep> steps;
  };

  std::vector<Item> items;
  TileReading reading;
  clusters::NodeIds node_ids = clusters::NodeIds::kOmit;
  bool collate = false;  // or else there must be exactly one item
};

Spec load_nags(const Storage& storage, NagLoad load);

// `encode` turns the description into the batch.
Spec describe_file(const Storage& storage, const std::string& path, const std::string& group,
                   clusters::ClassCounts class_counts,
                   const std::function<Arrays(const clusters::Description&)>& encode);

}  // namespace sparsefeed::stream
