#pragma once

#include <optional>
#include <string>
#include <vector>

#include "offline/inputs.h"

namespace sparsefeed::offline {

struct Inspection {
  bool filters() const { return filter || !own.empty(); }

  std::vector<std::string> patterns;
  formats::Interpretation interpretation;
  std::optional<filter::Settings> filter;
  filter::OwnRules own;
  uint64_t seed = 0;
  bool stop_at_damage = true;
  bool as_json = false;
};

// Prints what the files hold: the position files taken together, and each HDF5 file.
void inspect(const Inspection& inspection, const Session& session);

}  // namespace sparsefeed::offline
