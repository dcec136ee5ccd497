#include "offline/calibration.h"

#include <algorithm>

#include "positions/keys.h"
#include "positions/window_shape.h"

namespace sparsefeed::offline {

void walk_blocks(PositionFile& file, Terminal& terminal,
                 const std::function<bool(uint64_t)>& visit) {
  uint64_t block = 0;
  if (file.size) {
    while (block < formats::block_count(*file.size) && visit(block)) ++block;
    return;
  }
  positions::FileReader reader(file);
  terminal.begin("measuring " + std::filesystem::path(file.location.name).filename().string());
  for (; reader.has_block(block); reader.release_before(++block)) {
    if (!visit(block)) return;
    terminal.advance(static_cast<double>(reader.stored_bytes_before(block)) /
                     static_cast<double>(file.stamp.size));
  }
  file.size = reader.contents().size_up_to(UINT64_MAX);
}

positions::SourceTables calibrate(std::span<const SourceToSample> sources, const Session& session) {
  std::vector<positions::SourceFilter> filters;
  for (const SourceToSample& source : sources) filters.push_back(source.filter);
  const positions::SourceTables counting = positions::calibration_tables(filters);
  std::vector<positions::SourceSample> samples;
  for (const auto& [files, wanted, rules, needs, weight] : sources) {
    if (!rules.settings.balances()) {
      samples.push_back({.weight = weight});
      continue;
    }
    for (PositionFile& file : files)
      walk_blocks(file, session.terminal, [](uint64_t) { return true; });
    const positions::BlockList places(files, wanted);
    std::vector<uint64_t> sample = positions::calibration_places(places.size());
    std::ranges::sort(sample);

    session.terminal.begin("calibrating");
    Scan scan(files,
              {.stop_at = [&](uint64_t turn) { return stop_at_place(places, sample[turn]); },
               .turns = sample.size()},
              {.tables = counting[samples.size()].get(), .needs = needs}, session.workers);
    filter::FilterResult sum;
    while (std::optional<ScannedBlock> block = scan.next()) {
      sum.append(std::move(block->contents.filtered));
      session.terminal.advance(scan.done());
    }
    samples.push_back({.weight = weight, .histogram = sum.histogram});
  }
  return positions::balanced_tables(filters, samples);
}

void warn_of_idle_settings(const filter::Settings& filter, Terminal& terminal) {
  for (const std::string& warning : filter.idle_settings()) terminal.warn(warning);
}

}  // namespace sparsefeed::offline
