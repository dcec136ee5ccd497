// The order of a stream of chess positions, as docs/order.md defines it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "chess/record.h"
#include "filter/settings.h"
#include "formats/needs.h"
#include "positions/block_list.h"
#include "stream/order.h"

namespace sparsefeed::stream {

// All that the order depends on, beside the files.
struct PositionOrderSettings {
  static constexpr uint64_t kMaxShuffleWindow = uint64_t{1} << 26;

  filter::Settings rules() const { return filter.value_or(filter::Settings::scored_only()); }

  // Makes explicit what release 1 did, for a run that began with it.
  void take_release_1_defaults();

  std::vector<Source> sources;
  std::map<std::string, formats::Interpretation> interpretations;  // by pattern
  std::optional<Part> part;
  PartKey part_key = PartKey::kStart;
  std::optional<filter::Settings> filter;
  uint64_t seed = 0;
  bool cyclic = true;
  uint64_t epoch = 0;  // of a finite, shuffled stream
  bool shuffle = true;
  uint64_t shuffle_window = uint64_t{1} << 20;

  uint64_t most_unwrapped_bytes = kMostUnwrappedBytes;  // a limit, and no part of the order
};

// An entry that lacks one of these is left out.
formats::Needs needs_of(const PositionOrderSettings& settings);

// The records stay where they were decoded, and only their addresses are shuffled.
struct PositionWindow final : Window {
  size_t bytes() const override;
  uint64_t size() const override { return order.size(); }

  std::vector<chess::Records> blocks;
  PooledVector<const chess::Record*> order;
};

// Calibrates on a sample of each source. The product is an Order of PositionWindows.
Job position_order_job(const PositionOrderSettings& settings,
                       const std::shared_ptr<const std::vector<BlockList>>& sources);

}  // namespace sparsefeed::stream
