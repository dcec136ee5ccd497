#include "positions/calibration.h"

#include <algorithm>

#include "positions/block_reader.h"
#include "positions/keys.h"

namespace sparsefeed::positions {
namespace {

// Less than this counts as nothing. At this rate, an honest empty run has a chance of e^-64.
constexpr double kLeastYield = 1.0 / 64;

// Says why a source gives nothing: the filter, damage, or what its entries lack.
[[noreturn]] void fail_barren(const stream::Source& source, const OrderSettings& settings,
                              std::span<const formats::BlockContents> sample) {
  uint64_t entries = 0;
  const Damage* damage = nullptr;
  formats::Tally notes;
  for (const formats::BlockContents& block : sample) {
    entries += block.filtered.entries;
    formats::add_to(notes, block.notes);
    if (damage == nullptr && !block.damage.empty()) damage = &block.damage.front();
  }
  if (entries > 0 && !settings.rules().has_rules()) {
    fail(ErrorKind::kMismatch,
         "{} has no usable positions: the {} that were sampled have no score, or next to none has "
         "(a fill for score keeps them)",
         name_of(source), entries);
  }
  if (entries > 0) {
    fail(ErrorKind::kMismatch,
         "the filter keeps nothing, or next to nothing, of the {} positions sampled from {}; "
         "loosen it",
         entries, name_of(source));
  }
  if (!notes.empty()) {
    fail(ErrorKind::kMismatch, "{} has no usable positions: {} {}", name_of(source),
         notes.begin()->second, notes.begin()->first);
  }
  if (damage != nullptr) {
    fail(ErrorKind::kDamaged, "{} has no readable positions: {}", name_of(source),
         damage->message());
  }
  if (!settings.blocks.part) fail(ErrorKind::kMismatch, "{} has no positions", name_of(source));
  fail(ErrorKind::kMismatch,
       "the part that was asked for has no positions in {}: it needs more data, or a larger share",
       name_of(source));
}

std::shared_ptr<const stream::Product> calibrate(const OrderSettings& settings,
                                                 const SourceBlocks& sources,
                                                 std::span<const formats::BlockContents> contents) {
  std::vector<SourceSample> samples;
  std::vector<std::span<const formats::BlockContents>> sampled;
  for (const BlockList& blocks : sources.lists) {
    sampled.push_back(contents.first(std::min(blocks.size(), kCalibrationBlocks)));
    contents = contents.subspan(sampled.back().size());
    SourceSample sample{settings.sources[samples.size()].weight, blocks.size(),
                        blocks.file_bytes()};
    filter::FilterResult sum;
    for (const formats::BlockContents& block : sampled.back()) {
      sum.append(block.filtered);
      sample.sampled_bytes += block.bytes;
    }
    sample.histogram = sum.histogram;
    samples.push_back(sample);
  }
  const filter::FilterTables tables(settings.rules(), pool_histograms(samples));
  for (size_t i = 0; i < samples.size(); ++i) {
    for (const formats::BlockContents& block : sampled[i]) {
      samples[i].fullest_block =
          std::max(samples[i].fullest_block,
                   tables.expected_yield(block.filtered.histogram) / filter::kCertain);
    }
    if (yield_of(samples[i], tables) < kLeastYield) {
      fail_barren(settings.sources[i], settings, sampled[i]);
    }
  }
  return std::make_shared<Calibration>(tables, std::move(samples));
}

}  // namespace

SourceBlocks::SourceBlocks(std::shared_ptr<const FileSet> prepared, const OrderSettings& settings)
    : files(std::move(prepared)) {
  for (size_t source = 0; source < files->source_count(); ++source) {
    if (lists.emplace_back(files->of_source(source), settings.blocks).size() > 0) continue;
    fail(ErrorKind::kMismatch,
         "the part {} of {} is empty: parts are made of whole 1 MiB blocks, so it needs more data "
         "or a larger share",
         settings.blocks.part->name, name_of(settings.sources[source]));
  }
}

size_t SourceBlocks::bytes() const {
  size_t total = 0;
  for (const BlockList& list : lists) total += list.memory_bytes();
  return total;
}

stream::Job calibration_job(const std::shared_ptr<const OrderSettings>& settings,
                            const std::shared_ptr<const SourceBlocks>& sources) {
  const auto tables = std::make_shared<filter::FilterTables>(
      filter::FilterTables::for_calibration(settings->rules()));
  std::vector<BlockToRead> sample;
  for (const BlockList& blocks : sources->lists) {
    for (const uint64_t place : calibration_places(blocks.size()))
      sample.push_back(BlockToRead::at(blocks, place));
  }
  const auto begun = std::make_shared<std::atomic<uint64_t>>(0);
  stream::Job job = read_blocks(
      {.count = sample.size(),
       .block_at =
           [sample, begun](size_t i) {
             *begun += formats::kBlockBytes;
             return sample[i];
           },
       .tables = tables.get(),
       .needs = fields_in(needs_of(*settings)),
       .look_back = settings->blocks.part.has_value(),
       .finish =
           [settings, sources, tables](const std::vector<formats::BlockContents>& contents) {
             return calibrate(*settings, *sources, contents);
           }});
  job.progress = [begun, total = sample.size() * formats::kBlockBytes] {
    return Progress{"sampling the data", *begun, total, Progress::Unit::kBytes};
  };
  return job;
}

}  // namespace sparsefeed::positions
