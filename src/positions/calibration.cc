#include "positions/calibration.h"

#include <algorithm>
#include <mutex>

#include "positions/block_reader.h"
#include "positions/keys.h"

namespace sparsefeed::positions {
namespace {

// Less than this counts as nothing. At this rate, an honest empty run has a chance of e^-64.
constexpr double kLeastYield = 1.0 / 64;

std::string hint_at_keep(const filter::OwnRules& own) {
  std::string hint;
  if (own.balance) hint += ". Its balance keeps only the piece counts whose target is above 0";
  if (own.keep) {
    hint +=
        fmt::format(". Its keep is {}; `sparsefeed inspect --keep` shows what each term removes",
                    quote(own.describe().at("keep")));
  }
  return hint;
}

// Says why a source gives nothing: the filter, damage, or what its entries lack.
[[noreturn]] void fail_barren(const stream::Source& source, const OrderSettings& settings,
                              const filter::Settings& rules,
                              std::span<const formats::BlockContents> sample) {
  uint64_t entries = 0;
  uint64_t in_other_parts = 0;
  const Damage* damage = nullptr;
  formats::Tally notes;
  for (const formats::BlockContents& block : sample) {
    entries += block.filtered.entries;
    in_other_parts += block.filtered.in_other_parts;
    formats::add_to(notes, block.notes);
    if (damage == nullptr && !block.damage.empty()) damage = &block.damage.front();
  }
  if (in_other_parts > 0) {
    // What is dropped for its score is not told apart by part.
    fail(
        ErrorKind::kMismatch,
        "the part {} of {} is empty: it has none of the games{}, so it needs more data or a larger "
        "share{}",
        settings.part().value().name, name_of(source),
        in_other_parts == entries ? "" : " or no position that is kept",
        in_other_parts == entries ? "" : hint_at_keep(rules.own));
  }
  if (entries > 0 && !rules.has_rules()) {
    fail(ErrorKind::kMismatch,
         "{} has no usable positions: the {} that were sampled have no score, or next to none has "
         "(a fill for score keeps them)",
         name_of(source), entries);
  }
  if (entries > 0) {
    fail(ErrorKind::kMismatch,
         "the filter keeps nothing, or next to nothing, of the {} positions sampled from {}; "
         "loosen it{}",
         entries, name_of(source), hint_at_keep(rules.own));
  }
  if (!notes.empty()) {
    std::string text;
    for (const auto& [note, count] : notes)
      text += fmt::format("{}{} {}", text.empty() ? "" : "; ", count, note);
    fail(ErrorKind::kMismatch, "{} has no usable positions: {}", name_of(source), text);
  }
  if (damage != nullptr) {
    fail(ErrorKind::kDamaged, "{} has no readable positions: {}", name_of(source),
         damage->message());
  }
  if (!settings.blocks.part) fail(ErrorKind::kMismatch, "{} has no positions", name_of(source));
  fail(ErrorKind::kMismatch,
       "the part that was asked for has no positions in {}: it needs more data, a larger share, or "
       "split_by=\"game\"",
       name_of(source));
}

// A source whose weight is 0 is not read.
std::vector<uint64_t> places_to_sample(const OrderSettings& settings, const SourceBlocks& sources,
                                       size_t source) {
  return calibration_places(settings.sources[source].weight > 0 ? sources.lists[source].size() : 0);
}

std::shared_ptr<const stream::Product> calibrate(const OrderSettings& settings,
                                                 const SourceBlocks& sources,
                                                 std::span<const formats::BlockContents> contents) {
  std::vector<SourceSample> samples;
  std::vector<std::span<const formats::BlockContents>> sampled;
  std::string new_file;
  for (const BlockList& blocks : sources.lists) {
    const std::vector<uint64_t> places = places_to_sample(settings, sources, samples.size());
    sampled.push_back(contents.first(places.size()));
    for (size_t i = 0; i < places.size(); ++i) {
      if (contents[i].is_new) new_file = blocks.files()[blocks[places[i]].file].location.name;
    }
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
  SourceTables tables = balanced_tables(settings.source_filters(), samples);
  for (size_t i = 0; i < samples.size(); ++i) {
    for (const formats::BlockContents& block : sampled[i]) {
      samples[i].fullest_block =
          std::max(samples[i].fullest_block,
                   tables[i]->expected_yield(block.filtered.histogram) / filter::kCertain);
    }
    samples[i].yield = yield_of(samples[i], *tables[i]);
    if (samples[i].weight > 0 && samples[i].yield < kLeastYield)
      fail_barren(settings.sources[i], settings, tables[i]->settings(), sampled[i]);
  }
  const auto calibration = std::make_shared<Calibration>(std::move(tables), std::move(samples));
  calibration->new_file = std::move(new_file);
  return calibration;
}

// Tables take a while to make, so the first worker that needs them does.
struct LazyTables {
  const SourceTables& get(const OrderSettings& settings) {
    std::call_once(once, [&] { tables = calibration_tables(settings.source_filters()); });
    return tables;
  }

  std::once_flag once;
  SourceTables tables;
};

}  // namespace

SourceBlocks::SourceBlocks(std::shared_ptr<const FileSet> prepared, const OrderSettings& settings)
    : files(std::move(prepared)) {
  for (size_t source = 0; source < files->source_count(); ++source) {
    if (lists.emplace_back(files->of_source(source), settings.blocks).size() > 0 ||
        settings.sources[source].weight == 0)
      continue;
    fail(ErrorKind::kMismatch,
         "the part {} of {} is empty: parts are made of whole 1 MiB blocks, so it needs more data, "
         "a larger share, or split_by=\"game\"",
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
  std::vector<std::pair<size_t, uint64_t>> sample;  // sources and places
  for (size_t source = 0; source < sources->lists.size(); ++source) {
    for (const uint64_t place : places_to_sample(*settings, *sources, source))
      sample.emplace_back(source, place);
  }
  const auto begun = std::make_shared<std::atomic<uint64_t>>(0);
  const auto block_at = [=, tables = std::make_shared<LazyTables>()](size_t i) {
    *begun += formats::kBlockBytes;
    const auto [source, place] = sample[i];
    return BlockToRead::at(sources->lists[source], place, tables->get(*settings)[source],
                           fields_in(needs_of(*settings, source)));
  };
  stream::Job job =
      read_blocks({.count = sample.size(),
                   .block_at = block_at,
                   .look_back = settings->blocks.part.has_value(),
                   .finish = [=](const std::vector<formats::BlockContents>& contents) {
                     return calibrate(*settings, *sources, contents);
                   }});
  job.progress = [begun, total = sample.size() * formats::kBlockBytes] {
    return Progress{"sampling the data", *begun, total, Progress::Unit::kBytes};
  };
  return job;
}

}  // namespace sparsefeed::positions
