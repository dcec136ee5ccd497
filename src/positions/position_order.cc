#include "positions/position_order.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/arithmetic.h"
#include "positions/keys.h"
#include "positions/survey.h"

namespace sparsefeed::positions {
namespace {

constexpr double kLongestEmptyRun = 4096;  // in blocks
constexpr double kSurveyedBlocks = 16;
// Readers leave room for an eighth more records than they expect.
constexpr double kBytesPerPosition = sizeof(chess::Record) * 1.125 + sizeof(PositionWindow::Handle);
constexpr double kBytesPerOrigin = sizeof(uint32_t) * 1.125;

// Copies that number their entries, shared as the originals are.
SourceTables numbering(SourceTables tables) {
  std::map<const filter::FilterTables*, SourceTables::value_type> copies;
  for (auto& each : tables) {
    auto& copy = copies[each.get()];
    if (!copy) copy = std::make_shared<filter::FilterTables>(each->numbering());
    each = copy;
  }
  return tables;
}

}  // namespace

std::vector<BlockRate> rates_of(const OrderSettings& settings, const Calibration& calibration) {
  std::vector<BlockRate> rates = block_rates(calibration.samples, settings.shuffle_window);
  if (settings.cyclic) return rates;
  const uint64_t blocks = calibration.samples[0].blocks;
  const uint64_t left = blocks - std::min(blocks, settings.stage.sources[0].turn);
  return {
      {left, std::max<uint64_t>(1, divide_up(left * rates[0].denominator, rates[0].numerator))}};
}

PositionOrder::PositionOrder(std::shared_ptr<const OrderSettings> settings,
                             std::shared_ptr<const SourceBlocks> sources,
                             const Calibration& calibration)
    : settings_(std::move(settings)),
      sources_(std::move(sources)),
      tables_(settings_->origins ? numbering(calibration.tables) : calibration.tables),
      rates_(rates_of(*settings_, calibration)) {
  const Stage& stage = settings_->stage;
  outline_.first_window = stage.window;
  if (!settings_->cyclic) {
    const uint64_t windows = rates_[0].numerator == 0 ? 0 : rates_[0].denominator;
    outline_.windows = stage.window + windows;
    windows_before_epoch_ = settings_->epoch * windows;
  }
  double blocks = 0;
  double positions = 0;
  double most_positions = 0;
  for (size_t i = 0; const SourceSample& sample : calibration.samples) {
    const double rate = rates_[i].value();
    outline_.sources.push_back({sample.blocks, stage.sources[i].turn, rate,
                                sample.yield * static_cast<double>(sample.blocks)});
    needs_.push_back(fields_in(needs_of(*settings_, i++)));
    if (rate == 0) continue;
    blocks += rate;
    positions += rate * sample.yield;
    // A source with a rate below 1 gives a whole block or nothing.
    most_positions +=
        std::max(std::ceil(rate) * sample.yield, static_cast<double>(sample.fullest_block));
  }
  outline_.resident_bytes = sources_->files->unpacked_bytes;
  if (blocks == 0) return;  // a finite stream's stage that begins at its end
  const auto up = [](double value) { return static_cast<uint64_t>(std::ceil(value)); };
  expected_per_block_ = up(positions / blocks);
  outline_.items = up(positions);
  outline_.bytes =
      up(most_positions * (kBytesPerPosition + (settings_->origins ? kBytesPerOrigin : 0)));
  outline_.parts = up(blocks / formats::kBlocksPerCall);
  if (settings_->cyclic) {
    outline_.empty_run_limit = up(kLongestEmptyRun / blocks);
    outline_.empty_run_message = fmt::format(
        "the filter kept nothing of {} blocks in a row; loosen it, or leave those files out",
        kLongestEmptyRun);
  }
}

size_t PositionOrder::bytes() const {
  return sizeof(*this) + sources_->bytes() + sources_->files->bytes();
}

stream::Product::Retention PositionOrder::retention() const {
  if (sources_->files->has_fetched) return Retention::kBetweenCalls;
  return sources_->files->rests_on_disk ? Retention::kNone : Retention::kBrief;
}

stream::Job PositionOrder::window_job(uint64_t window) const {
  size_t count = 0;
  for (size_t source = 0; source < rates_.size(); ++source) count += turns_in(source, window);
  return read_blocks({.count = count,
                      .block_at = [this, window](size_t i) { return block_in(window, i); },
                      .expected_per_block = expected_per_block_,
                      .look_back = settings_->blocks.part.has_value(),
                      .finish =
                          [this, window](std::vector<formats::BlockContents> contents) {
                            return make_window(window, std::move(contents));
                          }});
}

// Each source gives its share of the sample, and at least a block unless its weight is 0.
std::optional<stream::Job> PositionOrder::survey_job(uint64_t window) const {
  double all_rates = 0;
  for (const BlockRate& rate : rates_) all_rates += rate.value();
  if (all_rates == 0 || window < outline_.first_window) return std::nullopt;
  std::vector<SurveyedBlock> sample;
  for (size_t source = 0; source < rates_.size(); ++source) {
    const double share = rates_[source].value() / all_rates;
    const uint64_t count = std::min(sources_->lists[source].size(),
                                    static_cast<uint64_t>(std::ceil(share * kSurveyedBlocks)));
    for (uint64_t i = 0; i < count; ++i) {
      sample.push_back({block_of(source, first_turn(source, window) + i),
                        share / static_cast<double>(count), !settings_->rules_of(source).empty()});
    }
  }
  return survey_blocks(std::move(sample));
}

std::shared_ptr<const stream::Product> PositionOrder::make_window(
    uint64_t number, std::vector<formats::BlockContents> contents) const {
  auto window = std::make_shared<PositionWindow>();
  for (size_t i = 0; i < contents.size(); ++i) {
    const BlockToRead block = block_in(number, i);
    filter::FilterResult& kept = contents[i].filtered;
    // After a poor guess, the spare room would count against the budget.
    if (kept.records.capacity() > kept.records.size() + kept.records.size() / 4) {
      kept.records.shrink_to_fit();
      kept.numbers.shrink_to_fit();
    }
    if (!kept.records.empty()) {
      window->blocks.push_back({std::move(kept.records), std::move(kept.numbers),
                                static_cast<uint32_t>(block.file - sources_->files->files.data()),
                                static_cast<uint32_t>(block.index), block.source});
    }
    std::ranges::move(contents[i].damage, std::back_inserter(window->damage));
    const std::string& name = block.file->location.name;
    if (contents[i].is_new) window->new_file = name;
    for (const auto& [note, count] : contents[i].notes) {
      // A file that gives nothing is worth a warning of its own.
      window->notices.try_emplace(
          (kept.entries == 0 ? name : "") + std::string(formats::without_example(note)),
          fmt::format("{}: in block {}, {} {}; more of this will not be reported", name,
                      block.index, count, note));
    }
  }
  window->list_records();
  if (settings_->shuffle)
    shuffle(std::span(window->order), shuffle_key(settings_->seed, windows_before_epoch_ + number));
  return window;
}

uint64_t PositionOrder::first_turn(size_t source, uint64_t window) const {
  return settings_->epoch * sources_->lists[source].size() + settings_->stage.sources[source].turn +
         rates_[source].before(window - settings_->stage.window);
}

uint64_t PositionOrder::turns_in(size_t source, uint64_t window) const {
  return first_turn(source, window + 1) - first_turn(source, window);
}

BlockToRead PositionOrder::block_in(uint64_t window, uint64_t i) const {
  size_t source = 0;
  while (i >= turns_in(source, window)) i -= turns_in(source++, window);
  return block_of(source, first_turn(source, window) + i);
}

BlockToRead PositionOrder::block_of(size_t source, uint64_t turn) const {
  const BlockList& blocks = sources_->lists[source];
  const uint64_t key = settings_->stage.sources[source].key;
  const uint64_t pass = turn / blocks.size();
  uint64_t place = turn % blocks.size();
  if (settings_->shuffle)
    place = Permutation(blocks.size(), pass_key(settings_->seed, key, pass))[place];
  BlockToRead block = BlockToRead::at(blocks, place, tables_[source], needs_[source]);
  block.key = draw_key(settings_->seed, key, pass, place);
  block.source = static_cast<uint8_t>(source);
  return block;
}

}  // namespace sparsefeed::positions
