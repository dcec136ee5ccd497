#include "positions/survey.h"

#include <algorithm>
#include <numeric>

#include "filter/audit.h"
#include "stream/survey.h"

namespace sparsefeed::positions {
namespace {

using filter::Audit;

filter::FilterResult read_unfiltered(const BlockToRead& block) {
  const filter::FilterTables keep_all = filter::FilterTables::for_later_filtering();
  filter::Allowance allowance;
  return std::move(
      read_for_client({&block, 1},
                      {.tables = keep_all, .allowance = allowance, .needs = block.needs})[0]
          .filtered);
}

void add_bins(std::vector<double>& sums, const filter::Distribution& distribution, double weight) {
  sums.resize(distribution.bins.size());
  for (size_t i = 0; i < sums.size(); ++i)
    sums[i] += weight * static_cast<double>(distribution.bins[i].count);
}

// Blocks with one `owner` have the same rules, which get rows of their own.
void add_removals(std::vector<stream::Survey::Removal>& rows, const std::string& owner,
                  std::span<const Audit::Rule> rules, double weight) {
  if (rules.empty()) return;
  const auto first = static_cast<size_t>(
      std::ranges::find(rows, owner + rules[0].label(), &stream::Survey::Removal::rule) -
      rows.begin());
  for (size_t i = 0; i < rules.size(); ++i) {
    if (first + i == rows.size()) rows.push_back({owner + rules[i].label()});
    rows[first + i].share += weight * static_cast<double>(rules[i].removed);
  }
}

void to_shares(std::vector<double>& sums) {
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  for (double& sum : sums) sum = total > 0 ? sum / total : 0;
}

std::shared_ptr<const stream::Product> sum_up(std::span<const SurveyedBlock> sample,
                                              std::span<const Audit> audits) {
  auto survey = std::make_shared<stream::Survey>();
  double read = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    survey->items += audits[i].all.entries();
    read += sample[i].weight * static_cast<double>(audits[i].all.entries());
  }
  if (survey->items == 0) return nullptr;
  for (const filter::Distribution& empty : filter::Census().distributions()) {
    survey->distributions.push_back({std::string(empty.name)});
    for (const auto& bin : empty.bins) survey->distributions.back().labels.push_back(bin.label);
  }

  for (size_t i = 0; i < sample.size(); ++i) {
    const auto& [rules, all, delivered] = audits[i];
    const double weight = sample[i].weight / read;
    survey->kept += weight * static_cast<double>(delivered.entries());
    const std::string owner =
        sample[i].has_own_rules ? fmt::format("source {}, ", sample[i].block.source) : "";
    add_removals(survey->removals, owner, rules, weight);
    const auto before = all.distributions();
    const auto after = delivered.distributions();
    for (size_t kind = 0; kind < before.size(); ++kind) {
      add_bins(survey->distributions[kind].read, before[kind], weight);
      add_bins(survey->distributions[kind].delivered, after[kind], weight);
    }
  }
  for (stream::Survey::Distribution& distribution : survey->distributions) {
    to_shares(distribution.read);
    to_shares(distribution.delivered);
  }
  return survey;
}

}  // namespace

stream::Job survey_blocks(std::vector<SurveyedBlock> sample) {
  const auto blocks = std::make_shared<const std::vector<SurveyedBlock>>(std::move(sample));
  const auto audits = std::make_shared<std::vector<Audit>>(blocks->size());
  return {.parts = blocks->size(),
          .run_part =
              [blocks, audits](size_t part) {
                const BlockToRead& block = (*blocks)[part].block;
                (*audits)[part] = filter::Auditor(*block.tables).audit_runs(read_unfiltered(block));
                return WorkState::kDone;
              },
          .finish = [blocks, audits] { return sum_up(*blocks, *audits); }};
}

}  // namespace sparsefeed::positions
