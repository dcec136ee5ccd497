#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "filter/settings.h"
#include "positions/block_list.h"
#include "positions/source_filters.h"
#include "positions/stage.h"

namespace sparsefeed::positions {

// All that the order depends on, beside the files.
struct OrderSettings {
  static constexpr uint64_t kMaxShuffleWindow = uint64_t{1} << 26;

  // Throws for what is wrong whatever the files hold.
  void validate() const;

  // The stream's, and a source's own in place of those.
  filter::Settings rules() const {
    return filter.value_or(filter::Settings::scored_only()).with(own);
  }
  SourceRules rules_of(size_t source) const {
    return source_rules.empty() ? SourceRules() : source_rules[source];
  }
  std::vector<SourceFilter> source_filters() const;

  const std::optional<stream::Part>& part() const { return games ? games : blocks.part; }

  // Turns random_fen_skipping off, and keeps a game's positions as far apart with a larger window.
  void defer_skipped();

  // Makes explicit what release 1 did, for a run that began with it.
  void take_release_1_defaults();

  std::vector<stream::Source> sources;
  std::map<std::string, formats::Interpretation> interpretations;  // by pattern
  std::vector<SourceRules> source_rules;                           // for each source, or empty
  BlockChoice blocks;
  std::optional<stream::Part> games;  // a part by game, in place of one by block
  std::optional<filter::Settings> filter;
  filter::OwnRules own;
  uint64_t seed = 0;
  bool cyclic = true;
  uint64_t epoch = 0;  // of a finite, shuffled stream
  bool shuffle = true;
  uint64_t shuffle_window = uint64_t{1} << 20;
  Stage stage;           // opening settles it
  bool origins = false;  // it changes no order, but what the windows hold
};

// An entry of that source is left out if it lacks one of these.
formats::Needs needs_of(const OrderSettings& settings, size_t source);

}  // namespace sparsefeed::positions
