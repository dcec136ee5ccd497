#pragma once

#include <optional>

#include "clusters/operations/sampling.h"
#include "clusters/streams/epochs.h"
#include "clusters/streams/tile_file.h"
#include "storage/storage.h"
#include "stream/spec.h"

namespace sparsefeed::stream {

// What a batch makes of its tiles.
struct TileBatching {
  // Each tile is sampled on its own, so that it does not matter which others share its batch.
  std::optional<clusters::SampleOptions> sampling;
  clusters::NodeIds node_ids = clusters::NodeIds::kOmit;
  bool collate = false;
};

// Throws for a bad request. `storage` must outlive the engine.
Spec tile_stream(const Storage& storage, EpochSettings settings, TileReading tiles,
                 const TileBatching& batching, const Reading& reading,
                 std::optional<Identity> resume = std::nullopt);

}  // namespace sparsefeed::stream
