#include "positions/window_shape.h"

#include <algorithm>
#include <numeric>

namespace sparsefeed::positions {
namespace {

// Enough to fill a kernel's lanes and to mix distant games; and few enough for a window to take
// about a minute of one core however little the filter keeps.
constexpr double kFewestBlocks = 16;
constexpr double kMostBlocks = 16384;
constexpr uint64_t kRateDenominator = uint64_t{1} << 20;

double total_weight(std::span<const SourceSample> samples) {
  double total = 0;
  for (const SourceSample& sample : samples) total += sample.weight;
  return total;
}

}  // namespace

filter::Histogram pool_histograms(std::span<const SourceSample> samples) {
  filter::Histogram pooled{};
  for (const SourceSample& sample : samples) {
    const uint64_t sum =
        std::accumulate(sample.histogram.begin(), sample.histogram.end(), uint64_t{0});
    if (sum == 0) continue;
    const double scale = sample.weight / total_weight(samples) * 0x1p48 / static_cast<double>(sum);
    for (size_t pieces = 0; pieces < pooled.size(); ++pieces) {
      pooled[pieces] +=
          static_cast<uint64_t>(static_cast<double>(sample.histogram[pieces]) * scale);
    }
  }
  return pooled;
}

// By way of bytes, because how full the sampled blocks happened to be says nothing about the rest.
double yield_of(const SourceSample& sample, const filter::FilterTables& tables) {
  if (sample.sampled_bytes == 0) return 0;
  const double kept =
      static_cast<double>(tables.expected_yield(sample.histogram)) / filter::kCertain;
  return kept / static_cast<double>(sample.sampled_bytes) * static_cast<double>(sample.file_bytes) /
         static_cast<double>(sample.blocks);
}

std::vector<BlockRate> block_rates(std::span<const SourceSample> samples, uint64_t shuffle_window) {
  std::vector<double> blocks_per_position;
  blocks_per_position.reserve(samples.size());
  double all = 0;
  double mean_yield = 0;
  double longest_pass = 0;
  for (const SourceSample& sample : samples) {
    const double share = sample.weight / total_weight(samples);
    const double blocks = blocks_per_position.emplace_back(share > 0 ? share / sample.yield : 0);
    if (share == 0) continue;
    all += blocks;
    mean_yield += share * sample.yield;
    longest_pass = std::max(longest_pass, static_cast<double>(sample.blocks) / blocks);
  }
  // A small source may go round several times in a window. If it set the size, a large one would
  // get a block only now and then, and arrive in bursts.
  const double positions =
      std::min({std::max(static_cast<double>(shuffle_window), kFewestBlocks * mean_yield),
                kMostBlocks / all, longest_pass});

  std::vector<BlockRate> rates;
  rates.reserve(samples.size());
  for (const double blocks : blocks_per_position) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and libm has no say here
    const auto numerator = static_cast<uint64_t>(positions * blocks * kRateDenominator + 0.5);
    rates.push_back({blocks == 0 ? 0 : std::max<uint64_t>(1, numerator), kRateDenominator});
  }
  return rates;
}

}  // namespace sparsefeed::positions
