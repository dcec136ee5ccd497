// From a calibration sample to the number of blocks that each window takes from each source.
// The order of the floating-point operations is part of docs/order.md.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "filter/filter_tables.h"

namespace sparsefeed::positions {

// What calibration found in one source.
struct SourceSample {
  double weight = 1;
  uint64_t blocks = 0;      // of the whole source
  uint64_t file_bytes = 0;  // likewise
  uint64_t sampled_bytes = 0;
  filter::Histogram histogram{};
  uint64_t fullest_block = 0;  // in positions kept; for memory only
  double yield = 0;            // positions kept per block
};

// The sources' histograms, each scaled to its weight.
filter::Histogram pool_histograms(std::span<const SourceSample> samples);

// Positions kept per block.
double yield_of(const SourceSample& sample, const filter::FilterTables& tables);

// A fixed fraction of blocks per window.
struct BlockRate {
  uint64_t numerator = 0;
  uint64_t denominator = 1;

  // How many blocks the windows before this one have taken.
  uint64_t before(uint64_t window) const {
    return static_cast<uint64_t>(static_cast<__uint128_t>(window) * numerator / denominator);
  }
  double value() const { return static_cast<double>(numerator) / static_cast<double>(denominator); }
};

// For an endless stream. Each source with a weight must have a yield.
std::vector<BlockRate> block_rates(std::span<const SourceSample> samples, uint64_t shuffle_window);

}  // namespace sparsefeed::positions
