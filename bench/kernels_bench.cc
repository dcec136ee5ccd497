// Positions per CPU-second of each decode and feature kernel, on one thread.
//
//   kernels_bench FILE.binpack [Google Benchmark's flags]

#include <benchmark/benchmark.h>

#include <algorithm>
#include <iostream>

#include "base/random.h"
#include "features/batch.h"
#include "formats/catalog.h"

namespace sparsefeed {
namespace {

constexpr auto kConvention = chess::Convention::kNnue2026;

filter::Settings recipe() {
  filter::Settings settings = filter::Settings::defaults(kConvention);
  settings.random_fen_skipping = 10;
  settings.early_fen_skipping = 16;
  settings.soft_early_fen_skipping = 32;
  settings.pc_y[4] = 0.8;
  settings.ply_curve = {{{0, 0.025}, {22, 0.05}, {25.5, 0.2}, {28, 0.75}}};
  return settings;
}

// The next blocks of the file, going round at its end.
std::vector<formats::BlockContents> read_blocks(const File& file, uint64_t& next,
                                                const filter::Sieve& sieve, CpuLevel level,
                                                size_t expected = 0) {
  std::vector<formats::Block> blocks(formats::kBlocksPerCall);
  for (formats::Block& block : blocks) {
    block = {&file, next % formats::block_count(file.size()), next};
    ++next;
  }
  filter::Allowance allowance(UINT64_MAX);
  return formats::binpack::format().read(blocks, {sieve, allowance, expected, level});
}

filter::Harvest harvest_of(const File& file, const filter::Sieve& sieve) {
  uint64_t next = 0;
  filter::Harvest all;
  for (auto& block : read_blocks(file, next, sieve, cpu_level()))
    all.append(std::move(block.harvest));
  return all;
}

// It includes reading from the page cache and finding the chunks.
void decode(benchmark::State& state, const File* file, const filter::Sieve& sieve, CpuLevel level) {
  const size_t expected = harvest_of(*file, sieve).records.size() / formats::kBlocksPerCall;
  uint64_t next = 0;
  double decoded = 0;
  double kept = 0;
  while (state.KeepRunning()) {
    for (const auto& block : read_blocks(*file, next, sieve, level, expected)) {
      decoded += static_cast<double>(block.harvest.entries);
      kept += static_cast<double>(block.harvest.records.size());
    }
  }
  state.counters["decoded"] = {decoded, benchmark::Counter::kIsRate};
  state.counters["kept_percent"] = 100 * kept / decoded;
}

void build_features(benchmark::State& state, const File* file, const char* names, CpuLevel level) {
  constexpr size_t kBatchSize = 16384;
  const filter::Harvest harvest = harvest_of(*file, filter::Sieve({.random_fen_skipping = 6}));
  const features::BatchLayout layout{features::FeatureSet(names, kConvention)};
  std::vector<const chess::Record*> batch(kBatchSize);
  Random random(0);
  while (state.KeepRunning()) {
    std::ranges::generate(
        batch, [&] { return &harvest.records.at(random.below(harvest.records.size())); });
    benchmark::DoNotOptimize(features::build_batch(layout, batch, level));
  }
  state.counters["built"] = {kBatchSize, benchmark::Counter::kIsIterationInvariantRate};
}

void register_all(const File& file) {
  const auto calibrated = [&](const filter::Settings& settings) {
    return filter::Sieve(settings,
                         harvest_of(file, filter::Sieve::for_calibration(settings)).histogram);
  };
  const std::vector<std::pair<std::string, filter::Sieve>> sieves = {
      {"recipe", calibrated(recipe())},
      {"default", calibrated(filter::Settings::defaults(kConvention))},
      {"none", filter::Sieve()},
      {"calibration", filter::Sieve::for_calibration(recipe())}};
  for (const CpuLevel level : supported_cpu_levels()) {
    if (level > cpu_level()) break;
    for (const auto& [name, sieve] : sieves) {
      const std::string label = fmt::format("decode/{}/{}", name, to_string(level));
      benchmark::RegisterBenchmark(label.c_str(), decode, &file, sieve, level);
    }
    for (const char* names : {"HalfKAv2_hm", "Full_Threats+PP_3Wide+HalfKAv2_hm"}) {
      const std::string label = fmt::format("features/{}/{}", names, to_string(level));
      benchmark::RegisterBenchmark(label.c_str(), build_features, &file, names, level);
    }
  }
}

}  // namespace
}  // namespace sparsefeed

int main(int argc, char** argv) try {
  benchmark::SetDefaultTimeUnit(benchmark::kMillisecond);
  benchmark::Initialize(&argc, argv);
  if (argc != 2) {
    std::cerr << "usage: kernels_bench FILE.binpack [--benchmark_filter=REGEX ...]\n";
    return 2;
  }
  const sparsefeed::DiskFile file({argv[1], argv[1]});
  sparsefeed::register_all(file);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
