#include "positions/settings.h"

#include <algorithm>
#include <set>
#include <utility>

namespace sparsefeed::positions {

void OrderSettings::validate() const {
  stream::validate(sources, cyclic && shuffle);
  rules().validate();
  if (!source_rules.empty() && source_rules.size() != sources.size())
    fail(ErrorKind::kInvalidArgument, "source_rules must have an item for each source, or none");
  if (shuffle_window == 0 || shuffle_window > kMaxShuffleWindow) {
    fail(ErrorKind::kInvalidArgument, "shuffle_window is {}; it must be from 1 to {}",
         shuffle_window, kMaxShuffleWindow);
  }
  if (interpretations.empty()) return;
  std::set<std::string_view> patterns;
  for (const stream::Source& source : sources)
    patterns.insert(source.patterns.begin(), source.patterns.end());
  for (const auto& [pattern, interpretation] : interpretations) {
    if (!patterns.contains(pattern)) {
      fail(ErrorKind::kInvalidArgument, "{} has an interpretation, but is in no source",
           quote(pattern));
    }
    interpretation.validate();
  }
}

std::vector<SourceFilter> OrderSettings::source_filters() const {
  std::vector<SourceFilter> filters;
  for (size_t source = 0; source < sources.size(); ++source) {
    const SourceRules its = rules_of(source);
    filter::Settings settings = its.filter_or(filter).value_or(filter::Settings::scored_only());
    if (games) settings.games = {games->begin, games->end};
    filters.push_back({settings.with(its.own_or(own)), !its.empty()});
    filters.back().settings.source = static_cast<uint8_t>(source);
  }
  return filters;
}

void OrderSettings::defer_skipped() {
  if (!shuffle) {
    fail(ErrorKind::kInvalidArgument,
         "defer_skipped keeps a game's positions apart by shuffling, and this stream is not "
         "shuffled; turn one on or the other off");
  }
  validate();
  int skipping = 0;
  for (size_t source = 0; source < sources.size(); ++source) {
    const std::optional<filter::Settings> rules = rules_of(source).filter_or(filter);
    if (rules && sources[source].weight != 0)
      skipping = std::max(skipping, rules->random_fen_skipping);
  }
  if (filter) filter->random_fen_skipping = 0;
  for (SourceRules& its : source_rules) {
    if (its.filter) its.filter->random_fen_skipping = 0;
  }
  const uint64_t factor = static_cast<uint64_t>(skipping) + 1;
  if (skipping > 0 && shuffle_window > kMaxShuffleWindow / factor) {
    fail(ErrorKind::kInvalidArgument,
         "defer_skipped would make a window of {} x {} positions, and the most is {}; lower "
         "random_fen_skipping or shuffle_window, or turn defer_skipped off",
         factor, shuffle_window, kMaxShuffleWindow);
  }
  shuffle_window *= factor;
}

void OrderSettings::take_release_1_defaults() {
  blocks.key = PartKey::kId;
  filter = filter.value_or(filter::Settings());
  filter->wld_judges_fills = filter->placeholder_judges_fills = true;
  for (SourceRules& its : source_rules) {
    if (its.filter) its.filter->wld_judges_fills = its.filter->placeholder_judges_fills = true;
  }
  for (const stream::Source& source : sources) {
    for (const std::string& pattern : source.patterns)
      interpretations[pattern].take_release_1_defaults();
  }
}

formats::Needs needs_of(const OrderSettings& settings, size_t source) {
  const SourceRules its = settings.rules_of(source);
  formats::Needs needs =
      formats::needs_of(its.filter_or(settings.filter), its.own_or(settings.own));
  needs.push_back({{chess::Field::kScore}, "the batch's score"});
  needs.push_back({{chess::Field::kResult}, "the batch's outcome"});
  return needs;
}

}  // namespace sparsefeed::positions
