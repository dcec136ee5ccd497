#include "positions/position_order.h"

#include <algorithm>
#include <cmath>

#include "positions/keys.h"
#include "positions/survey.h"

namespace sparsefeed::positions {
namespace {

constexpr double kLongestEmptyRun = 4096;  // in blocks
constexpr double kSurveyedBlocks = 16;
// Readers leave room for an eighth more records than they expect.
constexpr double kBytesPerPosition = sizeof(chess::Record) * 1.125 + sizeof(void*);

}  // namespace

size_t PositionWindow::bytes() const {
  size_t total = memory_of(order) + blocks.size() * sizeof(decltype(blocks)::value_type);
  for (const chess::Records& records : blocks) total += memory_of(records);
  for (const Damage& place : damage)
    total += sizeof(place) + place.file.size() + place.cause.size();
  return total;
}

PositionOrder::PositionOrder(std::shared_ptr<const OrderSettings> settings,
                             std::shared_ptr<const SourceBlocks> sources,
                             const Calibration& calibration)
    : settings_(std::move(settings)),
      sources_(std::move(sources)),
      tables_(calibration.tables),
      rates_(block_rates(calibration.samples, tables_, settings_->shuffle_window)) {
  const std::vector<SourceSample>& samples = calibration.samples;
  if (!settings_->cyclic) {
    const uint64_t blocks = samples[0].blocks;
    outline_.windows =
        (blocks * rates_[0].denominator + rates_[0].numerator - 1) / rates_[0].numerator;
    rates_[0] = {blocks, *outline_.windows};
    first_window_ = settings_->epoch * *outline_.windows;
  }
  double blocks = 0;
  double positions = 0;
  double most_positions = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    blocks += rates_[i].value();
    const double mean = rates_[i].value() * yield_of(samples[i], tables_);
    positions += mean;
    // A source with a rate below 1 gives a whole block or nothing.
    most_positions += std::max(std::ceil(rates_[i].value()) / rates_[i].value() * mean,
                               static_cast<double>(samples[i].fullest_block));
  }
  const auto up = [](double value) { return static_cast<uint64_t>(std::ceil(value)); };
  expected_per_block_ = up(positions / blocks);
  outline_.items = up(positions);
  outline_.bytes = up(most_positions * kBytesPerPosition);
  outline_.resident_bytes = sources_->files->unpacked_bytes;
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
  return sources_->files->rests_on_disk ? Retention::kNone : Retention::kBrief;
}

stream::Job PositionOrder::window_job(uint64_t window) const {
  window += first_window_;
  size_t count = 0;
  for (const BlockRate& rate : rates_) count += rate.before(window + 1) - rate.before(window);
  return read_blocks({.count = count,
                      .block_at = [this, window](size_t i) { return block_in(window, i); },
                      .tables = &tables_,
                      .needs = fields_in(needs_of(*settings_)),
                      .expected_per_block = expected_per_block_,
                      .look_back = settings_->blocks.part.has_value(),
                      .finish =
                          [this, window](std::vector<formats::BlockContents> contents) {
                            return make_window(window, std::move(contents));
                          }});
}

// Each source gives its share of the sample, and at least a block.
std::optional<stream::Job> PositionOrder::survey_job(uint64_t window) const {
  window += first_window_;
  double all_rates = 0;
  for (const BlockRate& rate : rates_) all_rates += rate.value();
  std::vector<SurveyedBlock> sample;
  for (size_t source = 0; source < rates_.size(); ++source) {
    const double share = rates_[source].value() / all_rates;
    const uint64_t count = std::min(sources_->lists[source].size(),
                                    static_cast<uint64_t>(std::ceil(share * kSurveyedBlocks)));
    for (uint64_t i = 0; i < count; ++i)
      sample.push_back({block_of(source, rates_[source].before(window) + i),
                        share / static_cast<double>(count)});
  }
  return survey_blocks(std::move(sample), tables_, fields_in(needs_of(*settings_)));
}

std::shared_ptr<const stream::Product> PositionOrder::make_window(
    uint64_t number, std::vector<formats::BlockContents> contents) const {
  auto window = std::make_shared<PositionWindow>();
  size_t size = 0;
  for (size_t i = 0; i < contents.size(); ++i) {
    chess::Records& records = window->blocks.emplace_back(std::move(contents[i].filtered.records));
    // After a poor guess, the spare room would count against the budget.
    if (records.capacity() > records.size() + records.size() / 4) records.shrink_to_fit();
    size += records.size();
    std::ranges::move(contents[i].damage, std::back_inserter(window->damage));
    for (const auto& [note, count] : contents[i].notes) {
      const auto [file, index, key] = block_in(number, i);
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
  if (settings_->shuffle) shuffle(std::span(window->order), shuffle_key(settings_->seed, number));
  return window;
}

BlockToRead PositionOrder::block_in(uint64_t window, uint64_t i) const {
  size_t source = 0;
  uint64_t turn = rates_[0].before(window) + i;
  while (turn >= rates_[source].before(window + 1)) {
    turn -= rates_[source].before(window + 1);
    turn += rates_[++source].before(window);
  }
  return block_of(source, turn);
}

BlockToRead PositionOrder::block_of(size_t source, uint64_t turn) const {
  const BlockList& blocks = sources_->lists[source];
  const uint64_t pass = turn / blocks.size();
  uint64_t place = turn % blocks.size();
  if (settings_->shuffle) {
    place = Permutation(blocks.size(), pass_key(settings_->seed, source, pass))[place];
  }
  return BlockToRead::at(blocks, place, draw_key(settings_->seed, source, pass, place));
}

}  // namespace sparsefeed::positions
