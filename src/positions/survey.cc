#include "positions/survey.h"

#include <numeric>

#include "filter/audit.h"
#include "stream/survey.h"

namespace sparsefeed::stream {
namespace {

using filter::Audit;

filter::FilterResult read_unfiltered(const BlockToRead& block, chess::Fields needs) {
  const filter::FilterTables keep_all = filter::FilterTables::for_later_filtering();
  filter::FilterResult filtered;
  const Job job = read_blocks({.count = 1,
                               .block_at = [&](size_t) { return block; },
                               .tables = &keep_all,
                               .needs = needs,
                               .finish =
                                   [&](std::vector<formats::BlockContents> contents) {
                                     filtered = std::move(contents.front().filtered);
                                     return nullptr;
                                   }});
  job.run_part(0);
  job.finish();
  return filtered;
}

void add_bins(std::vector<double>& sums, const filter::Distribution& distribution, double weight) {
  sums.resize(distribution.bins.size());
  for (size_t i = 0; i < sums.size(); ++i)
    sums[i] += weight * static_cast<double>(distribution.bins[i].count);
}

void to_shares(std::vector<double>& sums) {
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  for (double& sum : sums) sum = total > 0 ? sum / total : 0;
}

std::shared_ptr<const Product> sum_up(std::span<const SurveyedBlock> sample,
                                      std::span<const Audit> audits) {
  auto survey = std::make_shared<Survey>();
  double read = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    survey->items += audits[i].all.entries();
    read += sample[i].weight * static_cast<double>(audits[i].all.entries());
  }
  if (survey->items == 0) return nullptr;
  for (const Audit::Rule& rule : audits.front().rules)
    survey->removals.push_back({std::string(rule.name)});
  for (const filter::Distribution& empty : filter::Census().distributions()) {
    survey->distributions.push_back({std::string(empty.name)});
    for (const auto& bin : empty.bins) survey->distributions.back().labels.push_back(bin.label);
  }

  for (size_t i = 0; i < sample.size(); ++i) {
    const auto& [rules, all, delivered] = audits[i];
    const double weight = sample[i].weight / read;
    survey->kept += weight * static_cast<double>(delivered.entries());
    for (size_t rule = 0; rule < rules.size(); ++rule)
      survey->removals[rule].share += weight * static_cast<double>(rules[rule].removed);
    const auto before = all.distributions();
    const auto after = delivered.distributions();
    for (size_t kind = 0; kind < before.size(); ++kind) {
      add_bins(survey->distributions[kind].read, before[kind], weight);
      add_bins(survey->distributions[kind].delivered, after[kind], weight);
    }
  }
  for (Survey::Distribution& distribution : survey->distributions) {
    to_shares(distribution.read);
    to_shares(distribution.delivered);
  }
  return survey;
}

}  // namespace

Job survey_blocks(std::vector<SurveyedBlock> sample, const filter::FilterTables& tables,
                  chess::Fields needs) {
  const auto blocks = std::make_shared<const std::vector<SurveyedBlock>>(std::move(sample));
  const auto audits = std::make_shared<std::vector<Audit>>(blocks->size());
  return {.parts = blocks->size(),
          .run_part =
              [blocks, audits, tables, needs](size_t part) {
                (*audits)[part] = filter::Auditor(tables).audit_runs(
                    read_unfiltered((*blocks)[part].block, needs));
              },
          .finish = [blocks, audits] { return sum_up(*blocks, *audits); }};
}

}  // namespace sparsefeed::stream
