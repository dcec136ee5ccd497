// A run is a sequence of stages, each with its own weights, filters and files. docs/order.md
// defines how one follows another.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "positions/window_shape.h"
#include "stream/identity.h"
#include "stream/order.h"
#include "stream/source.h"

namespace sparsefeed::positions {

// Where a stage begins.
struct Stage {
  struct Source {
    uint64_t key = 0;  // stands for the source in the keys of its passes and draws
    uint64_t turn = 0;
  };

  static Stage first(size_t sources);

  // As a state's settings. The first stage has none.
  std::map<std::string, std::string> describe() const;

  uint64_t number = 1;
  uint64_t window = 0;
  std::vector<Source> sources;
};

// The setting that lets a later stage tell how far each source had come.
std::pair<const std::string, std::string> describe_rates(std::span<const BlockRate> rates);

// A saved state, taken apart.
struct SavedStage {
  // Throws if its stage or its rates are not as a stream wrote them.
  explicit SavedStage(stream::Identity saved);

  // The stage of a stream that takes the settings and files of `now` at `cursor`. That is this one
  // if they are the same. Else it is the next, and `news` is told what has changed.
  Stage adopt(const stream::Identity& now, std::span<const stream::Source> sources,
              stream::Cursor cursor, std::vector<std::string>& news) const;

  stream::Identity identity;  // without the two below
  Stage stage;
  std::vector<BlockRate> rates;  // none in a state of release 1
};

}  // namespace sparsefeed::positions
