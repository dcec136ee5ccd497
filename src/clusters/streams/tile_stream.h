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
  void validate(const Batching& batching) const;
  bool picks() const { return sampling || pieces; }

  std::optional<clusters::SampleOptions> sampling;
  // Else each tile is sampled on its own, so that it does not matter which others share its batch.
  bool samples_per_batch = false;
  // The items are then pieces of tiles. This alone changes the order.
  std::optional<clusters::PieceOptions> pieces;
  clusters::NodeIds node_ids = clusters::NodeIds::kOmit;
  bool collate = false;
};

// Throws for a bad request. `storage` must outlive the engine.
Spec tile_stream(const Storage& storage, EpochSettings settings, TileReading tiles,
                 const TileBatching& batching, const Reading& reading,
                 std::optional<Identity> resume = std::nullopt);

}  // namespace sparsefeed::stream
