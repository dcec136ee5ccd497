#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "filter/settings.h"
#include "positions/block_list.h"
#include "stream/source.h"

namespace sparsefeed::positions {

// All that the order depends on, beside the files.
struct OrderSettings {
  static constexpr uint64_t kMaxShuffleWindow = uint64_t{1} << 26;

  // Throws for what is wrong whatever the files hold.
  void validate() const;

  filter::Settings rules() const { return filter.value_or(filter::Settings::scored_only()); }

  // Makes explicit what release 1 did, for a run that began with it.
  void take_release_1_defaults();

  std::vector<stream::Source> sources;
  std::map<std::string, formats::Interpretation> interpretations;  // by pattern
  BlockChoice blocks;
  std::optional<filter::Settings> filter;
  uint64_t seed = 0;
  bool cyclic = true;
  uint64_t epoch = 0;  // of a finite, shuffled stream
  bool shuffle = true;
  uint64_t shuffle_window = uint64_t{1} << 20;
};

// An entry that lacks one of these is left out.
formats::Needs needs_of(const OrderSettings& settings);

}  // namespace sparsefeed::positions
