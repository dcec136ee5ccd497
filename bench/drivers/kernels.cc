// The library's kernels and readers, on one thread and at the level that SPARSEFEED_CPU allows.

#include <algorithm>
#include <fstream>
#include <memory>

#include "base/random.h"
#include "driver.h"
#include "features/batch.h"
#include "positions/file_reader.h"

namespace sparsefeed::bench {
namespace {

constexpr auto kConvention = chess::Convention::kNnue2026;

// Reads a file as many blocks at a time as a stream does, and goes round at its end.
class Blocks {
 public:
  explicit Blocks(const std::string& path)
      : file_(positions::PositionFile::examine_local({path, path}, {})), reader_(file_) {}

  std::vector<formats::BlockContents> read(const filter::FilterTables& tables,
                                           size_t expected = 0) {
    std::vector<positions::FileReader::Request> blocks(formats::kBlocksPerCall);
    for (positions::FileReader::Request& block : blocks) {
      block = {&reader_, next_ % formats::block_count(file_.stamp.size), next_};
      ++next_;
    }
    filter::Allowance allowance(UINT64_MAX);
    return positions::FileReader::read(blocks, {tables, allowance, expected, cpu_level()});
  }

  filter::FilterResult filtered(const filter::FilterTables& tables) {
    filter::FilterResult all;
    for (auto& block : read(tables)) all.append(std::move(block.filtered));
    return all;
  }

 private:
  positions::PositionFile file_;
  positions::FileReader reader_;
  uint64_t next_ = 0;
};

filter::Settings to_settings(const nnue::nnue_2026::SkipConfig& skip) {
  if (to_filter(skip).skip_no_score == false) return {};
  filter::Settings settings = filter::Settings::defaults(kConvention);
  settings.filtered = skip.filtered;
  settings.random_fen_skipping = skip.random_fen_skipping;
  settings.wld_filtered = skip.wld_filtered;
  settings.early_fen_skipping = skip.early_fen_skipping;
  settings.soft_early_fen_skipping = skip.soft_early_fen_skipping;
  settings.simple_eval_skipping = skip.simple_eval_skipping;
  settings.pc_y = skip.pc_y;
  for (size_t i = 0; i < skip.ply_curve.size(); ++i)
    settings.ply_curve[i] = {skip.ply_curve[i].x, skip.ply_curve[i].y};
  return settings;
}

// `rules` is "none", or the default filter's "fixed" rules, its "random" ones, or "all".
filter::Settings with_keep(const std::string& rules, const std::string& keep) {
  filter::Settings settings = rules == "random" || rules == "all"
                                  ? filter::Settings::defaults(kConvention)
                                  : filter::Settings::scored_only();
  settings.filtered = settings.skip_placeholder_zero = rules == "fixed" || rules == "all";
  return settings.with({keep.empty() ? nullptr : filter::parse_keep(keep)});
}

// A step is one call of the decoder, with reading from the page cache and finding the chunks.
Step decode(const std::string& path, const filter::Settings& settings, bool calibrating = false) {
  const auto blocks = std::make_shared<Blocks>(path);
  const auto first = filter::FilterTables::for_calibration(settings);
  const auto tables =
      calibrating ? first : filter::FilterTables(settings, blocks->filtered(first).histogram);
  const size_t expected = blocks->filtered(tables).records.size() / formats::kBlocksPerCall;
  return [=](Tally& tally) {
    for (const auto& block : blocks->read(tables, expected)) {
      tally.positions += block.filtered.entries + block.filtered.unscored;
      tally.kept += block.filtered.records.size();
    }
  };
}

// `names` may also be the absolute path of a features file.
features::FeatureSet feature_set(const std::string& names) {
  if (!names.starts_with('/')) return {names, kConvention};
  std::ostringstream bytes;
  bytes << std::ifstream(names).rdbuf();
  return features::FeatureSet::from_file(bytes.str(), kConvention).unpacked();
}

// A step is one batch, of positions that lie as scattered as those of a shuffled window.
Step build_features(const std::string& path, const std::string& names) {
  const auto filtered = std::make_shared<filter::FilterResult>(
      Blocks(path).filtered(filter::FilterTables({.random_fen_skipping = 6})));
  return [filtered, layout = features::BatchLayout{feature_set(names)},
          batch = std::vector<const chess::Record*>(kBatchSize),
          random = Random(0)](Tally& tally) mutable {
    std::ranges::generate(
        batch, [&] { return &filtered->records.at(random.below(filtered->records.size())); });
    features::build_batch(layout, batch, cpu_level());
    tally.positions += batch.size();
  };
}

// A step is the whole file, unfiltered.
Step read_file(const std::string& path, const std::string& format) {
  return [=](Tally& tally) {
    const filter::FilterTables everything;
    const auto file = positions::PositionFile::examine_local({path, path}, {.format = format});
    const positions::FileReader reader(file);
    for (positions::FileReader::Request next{&reader}; reader.has_block(next.index); ++next.index) {
      filter::Allowance allowance(UINT64_MAX);
      const auto blocks = positions::FileReader::read({&next, 1}, {everything, allowance});
      if (!blocks[0].damage.empty())
        throw Error(ErrorKind::kDamaged, blocks[0].damage[0].message());
      tally.positions += blocks[0].filtered.records.size();
    }
  };
}

Step prepare(const Arguments& arguments) {
  if (arguments.size() == 4 && arguments[0] == "keep")
    return decode(arguments[1], with_keep(arguments[2], arguments[3]));
  const std::string kind = arguments.size() == 3 ? arguments[0] : "";
  if (kind == "decode" || kind == "calibrate")
    return decode(arguments[1], to_settings(parse_filter(arguments[2])), kind == "calibrate");
  if (kind == "features") return build_features(arguments[1], arguments[2]);
  if (kind == "read") return read_file(arguments[1], arguments[2]);
  throw std::invalid_argument(
      "takes decode|calibrate FILE FILTER, keep FILE RULES KEEP, features FILE NAMES, or read FILE "
      "FORMAT");
}

}  // namespace
}  // namespace sparsefeed::bench

int main(int argc, char** argv) {
  return sparsefeed::bench::drive(argc, argv, sparsefeed::bench::prepare);
}
