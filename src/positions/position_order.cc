#include "positions/position_order.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "positions/block_reader.h"
#include "positions/keys.h"
#include "positions/survey.h"
#include "positions/window_shape.h"

namespace sparsefeed::stream {
namespace {

// Less than this counts as nothing. At this rate, an honest empty run has a chance of e^-64.
constexpr double kLeastYield = 1.0 / 64;
constexpr double kLongestEmptyRun = 4096;  // in blocks
constexpr double kSurveyedBlocks = 16;
// Readers leave room for an eighth more records than they expect.
constexpr double kBytesPerPosition = sizeof(chess::Record) * 1.125 + sizeof(void*);

using Sources = std::shared_ptr<const std::vector<BlockList>>;

struct Place {
  size_t source;
  uint64_t place;
};

std::vector<Place> calibration_sample(const std::vector<BlockList>& sources) {
  std::vector<Place> sample;
  for (size_t source = 0; source < sources.size(); ++source) {
    for (const uint64_t place : calibration_places(sources[source].size()))
      sample.push_back({source, place});
  }
  return sample;
}

class PositionOrder final : public Order {
 public:
  PositionOrder(PositionOrderSettings settings, Sources sources, const filter::FilterTables& tables,
                std::span<const SourceSample> samples)
      : settings_(std::move(settings)),
        sources_(std::move(sources)),
        tables_(tables),
        rates_(block_rates(samples, tables, settings_.shuffle_window)) {
    if (!settings_.cyclic) {
      const uint64_t blocks = samples[0].blocks;
      outline_.windows =
          (blocks * rates_[0].denominator + rates_[0].numerator - 1) / rates_[0].numerator;
      rates_[0] = {blocks, *outline_.windows};
      first_window_ = settings_.epoch * *outline_.windows;
    }
    double blocks = 0;
    double positions = 0;
    double most_positions = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
      blocks += rates_[i].value();
      const double mean = rates_[i].value() * yield_of(samples[i], tables);
      positions += mean;
      // A source with a rate below 1 gives a whole block or nothing.
      most_positions += std::max(std::ceil(rates_[i].value()) / rates_[i].value() * mean,
                                 static_cast<double>(samples[i].fullest_block));
    }
    const auto up = [](double value) { return static_cast<uint64_t>(std::ceil(value)); };
    expected_per_block_ = up(positions / blocks);
    outline_.items = up(positions);
    outline_.bytes = up(most_positions * kBytesPerPosition);
    for (const BlockList& source : *sources_) outline_.resident_bytes += source.unwrapped_bytes();
    outline_.parts = up(blocks / formats::kBlocksPerCall);
    if (settings_.cyclic) {
      outline_.empty_run_limit = up(kLongestEmptyRun / blocks);
      outline_.empty_run_message = fmt::format(
          "the filter kept nothing of {} blocks in a row; loosen it, or leave those files out",
          kLongestEmptyRun);
    }
  }

  size_t bytes() const override {
    size_t total = sizeof(*this) + outline_.resident_bytes;
    for (const BlockList& source : *sources_) total += source.memory_bytes();
    return total;
  }

  const Outline& outline() const override { return outline_; }

  Job window_job(uint64_t window) const override {
    window += first_window_;
    size_t count = 0;
    for (const BlockRate& rate : rates_) count += rate.before(window + 1) - rate.before(window);
    return read_blocks({.count = count,
                        .block_at = [this, window](size_t i) { return block_in(window, i); },
                        .tables = &tables_,
                        .needs = fields_in(needs_of(settings_)),
                        .expected_per_block = expected_per_block_,
                        .look_back = settings_.part.has_value(),
                        .finish =
                            [this, window](std::vector<formats::BlockContents> contents) {
                              return make_window(window, std::move(contents));
                            }});
  }

  // Each source gives its share of the sample, and at least a block.
  std::optional<Job> survey_job(uint64_t window) const override {
    window += first_window_;
    double all_rates = 0;
    for (const BlockRate& rate : rates_) all_rates += rate.value();
    std::vector<SurveyedBlock> sample;
    for (size_t source = 0; source < rates_.size(); ++source) {
      const double share = rates_[source].value() / all_rates;
      const uint64_t count = std::min((*sources_)[source].size(),
                                      static_cast<uint64_t>(std::ceil(share * kSurveyedBlocks)));
      for (uint64_t i = 0; i < count; ++i)
        sample.push_back({block_of(source, rates_[source].before(window) + i),
                          share / static_cast<double>(count)});
    }
    return survey_blocks(std::move(sample), tables_, fields_in(needs_of(settings_)));
  }

 private:
  std::shared_ptr<const Product> make_window(uint64_t number,
                                             std::vector<formats::BlockContents> contents) const {
    auto window = std::make_shared<PositionWindow>();
    size_t size = 0;
    for (size_t i = 0; i < contents.size(); ++i) {
      chess::Records& records =
          window->blocks.emplace_back(std::move(contents[i].filtered.records));
      // After a poor guess, the spare room would count against the budget.
      if (records.capacity() > records.size() + records.size() / 4) records.shrink_to_fit();
      size += records.size();
      std::ranges::move(contents[i].damage, std::back_inserter(window->damage));
      for (const auto& [note, count] : contents[i].notes) {
        const auto [file, index] = block_in(number, i).block;
        // A file that gives nothing is worth a warning of its own.
        window->notices.try_emplace(
            contents[i].filtered.entries == 0 ? file->location.name + note : note,
            fmt::format("{}: in block {}, {} {}; more of this will not be reported",
                        file->location.name, index, count, note));
      }
    }
    window->order.reserve(size);
    for (const auto& records : window->blocks) {
      for (const chess::Record& record : records) window->order.push_back(&record);
    }
    if (settings_.shuffle) shuffle(std::span(window->order), shuffle_key(settings_.seed, number));
    return window;
  }

  BlockToRead block_in(uint64_t window, uint64_t i) const {
    size_t source = 0;
    uint64_t turn = rates_[0].before(window) + i;
    while (turn >= rates_[source].before(window + 1)) {
      turn -= rates_[source].before(window + 1);
      turn += rates_[++source].before(window);
    }
    return block_of(source, turn);
  }

  BlockToRead block_of(size_t source, uint64_t turn) const {
    const BlockList& blocks = (*sources_)[source];
    const uint64_t pass = turn / blocks.size();
    uint64_t place = turn % blocks.size();
    if (settings_.shuffle) {
      place = Permutation(blocks.size(), pass_key(settings_.seed, source, pass))[place];
    }
    return {blocks[place], draw_key(settings_.seed, source, pass, place)};
  }

  PositionOrderSettings settings_;
  Sources sources_;
  filter::FilterTables tables_;
  std::vector<BlockRate> rates_;
  uint64_t first_window_ = 0;  // of the epoch
  size_t expected_per_block_ = 0;
  Outline outline_;
};

// Says why a source gives nothing: the filter, damage, or what its entries lack.
[[noreturn]] void fail_barren(const Source& source, const PositionOrderSettings& settings,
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
  if (!settings.part) fail(ErrorKind::kMismatch, "{} has no positions", name_of(source));
  fail(ErrorKind::kMismatch,
       "the part that was asked for has no positions in {}: it needs more data, or a larger share",
       name_of(source));
}

std::shared_ptr<const Product> calibrate(const PositionOrderSettings& settings,
                                         const Sources& sources,
                                         std::span<const formats::BlockContents> contents) {
  std::vector<SourceSample> samples;
  std::vector<std::span<const formats::BlockContents>> sampled;
  for (const BlockList& blocks : *sources) {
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
  return std::make_shared<PositionOrder>(settings, sources, tables, samples);
}

}  // namespace

void PositionOrderSettings::take_release_1_defaults() {
  part_key = PartKey::kId;
  filter = filter.value_or(filter::Settings());
  filter->wld_judges_fills = filter->placeholder_judges_fills = true;
  for (const Source& source : sources) {
    for (const std::string& pattern : source.patterns)
      interpretations[pattern].take_release_1_defaults();
  }
}

formats::Needs needs_of(const PositionOrderSettings& settings) {
  formats::Needs needs = formats::needs_of(settings.filter.value_or(filter::Settings()));
  needs.push_back({{chess::Field::kScore}, "the batch's score"});
  needs.push_back({{chess::Field::kResult}, "the batch's outcome"});
  return needs;
}

size_t PositionWindow::bytes() const {
  size_t total = memory_of(order) + blocks.size() * sizeof(decltype(blocks)::value_type);
  for (const chess::Records& records : blocks) total += memory_of(records);
  for (const Damage& place : damage)
    total += sizeof(place) + place.file.size() + place.cause.size();
  return total;
}

Job position_order_job(const PositionOrderSettings& settings, const Sources& sources) {
  const auto tables = std::make_shared<filter::FilterTables>(
      filter::FilterTables::for_calibration(settings.rules()));
  std::vector<Place> sample = calibration_sample(*sources);
  return read_blocks(
      {.count = sample.size(),
       .block_at =
           [sources, sample](size_t i) {
             return BlockToRead{(*sources)[sample[i].source][sample[i].place]};
           },
       .tables = tables.get(),
       .needs = fields_in(needs_of(settings)),
       .look_back = settings.part.has_value(),
       .finish =
           [settings, sources, tables](const std::vector<formats::BlockContents>& contents) {
             return calibrate(settings, sources, contents);
           }});
}

}  // namespace sparsefeed::stream
