// Each source's filter, for streams and export alike.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "positions/window_shape.h"

namespace sparsefeed::positions {

// What one weighted source has in place of the stream's rules.
struct SourceRules {
  bool empty() const { return !filter && !keep; }

  // Each of the two takes the place of the stream's by itself.
  std::optional<filter::Settings> filter_or(const std::optional<filter::Settings>& streams) const {
    return filter ? filter : streams;
  }
  filter::OwnRules own_or(const filter::OwnRules& streams) const {
    return {keep ? keep : streams.keep, streams.balance};
  }

  std::optional<filter::Settings> filter;
  filter::Keep keep;
};

struct SourceFilter {
  filter::Settings settings;
  bool is_own = false;  // it is then balanced by itself, and the other sources together
};

// By source. Sources with the same rules share their tables, and can be decoded side by side.
using SourceTables = std::vector<std::shared_ptr<const filter::FilterTables>>;

SourceTables calibration_tables(std::span<const SourceFilter> filters);

// `samples` are what those gave.
SourceTables balanced_tables(std::span<const SourceFilter> filters,
                             std::span<const SourceSample> samples);

}  // namespace sparsefeed::positions
