#include "offline/calibration.h"

#include <algorithm>

#include "positions/keys.h"
#include "positions/window_shape.h"

namespace sparsefeed::offline {

void walk_blocks(Input& file, Terminal& terminal, const std::function<bool(uint64_t)>& visit) {
  uint64_t block = 0;
  if (file.blocks) {
    while (block < *file.blocks && visit(block)) ++block;
    return;
  }
  formats::FileReader reader(file.location, file.interpretation);
  terminal.begin("measuring " + file.location.path.filename().string());
  for (; reader.has_block(block); reader.release_before(++block)) {
    if (!visit(block)) return;
    terminal.advance(static_cast<double>(reader.stored_bytes_before(block)) /
                     static_cast<double>(file.stamp.size));
  }
  file.blocks = block;
}

Places::Places(std::span<const Input> files, const BlockChoice& wanted) {
  for (uint32_t file = 0; file < files.size(); ++file) {
    for (uint64_t block = 0; block < files[file].blocks.value(); ++block) {
      if (!wanted || wanted(files[file], block)) blocks_.emplace_back(file, block);
    }
  }
}

filter::FilterTables calibrate(const filter::Settings& settings,
                               std::span<const SourceToSample> sources, chess::Fields needs,
                               const Session& session) {
  if (!settings.balance_piece_counts) return filter::FilterTables(settings);
  const filter::FilterTables counting = filter::FilterTables::for_calibration(settings);
  std::vector<stream::SourceSample> samples;
  for (const auto& [files, wanted, weight] : sources) {
    for (Input& file : files) walk_blocks(file, session.terminal, [](uint64_t) { return true; });
    const Places places(files, wanted);
    std::vector<uint64_t> sample = stream::calibration_places(places.size());
    std::ranges::sort(sample);

    session.terminal.begin("calibrating");
    Scan scan(
        files,
        {.stop_at = [&](uint64_t turn) { return places[sample[turn]]; }, .turns = sample.size()},
        {.tables = &counting, .needs = needs}, session.workers);
    filter::FilterResult sum;
    while (std::optional<ScannedBlock> block = scan.next()) {
      sum.append(std::move(block->contents.filtered));
      session.terminal.advance(scan.done());
    }
    samples.push_back({.weight = weight, .histogram = sum.histogram});
  }
  return filter::FilterTables(settings, stream::pool_histograms(samples));
}

}  // namespace sparsefeed::offline
