#include "positions/settings.h"

#include <set>

namespace sparsefeed::positions {

void OrderSettings::validate() const {
  stream::validate(sources, cyclic && shuffle);
  rules().validate();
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

void OrderSettings::take_release_1_defaults() {
  blocks.key = PartKey::kId;
  filter = filter.value_or(filter::Settings());
  filter->wld_judges_fills = filter->placeholder_judges_fills = true;
  for (const stream::Source& source : sources) {
    for (const std::string& pattern : source.patterns)
      interpretations[pattern].take_release_1_defaults();
  }
}

formats::Needs needs_of(const OrderSettings& settings) {
  formats::Needs needs = formats::needs_of(settings.filter.value_or(filter::Settings()));
  needs.push_back({{chess::Field::kScore}, "the batch's score"});
  needs.push_back({{chess::Field::kResult}, "the batch's outcome"});
  return needs;
}

}  // namespace sparsefeed::positions
