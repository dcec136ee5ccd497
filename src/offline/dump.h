#pragma once

#include <filesystem>
#include <optional>

#include "offline/inputs.h"

namespace sparsefeed::offline {

struct Dump {
  std::filesystem::path file;
  formats::Interpretation interpretation;
  std::optional<filter::Settings> filter;
  filter::OwnRules own;
  uint64_t seed = 0;
  bool stop_at_damage = true;
  bool origins = false;
};

// Prints a line for each position that the rules keep, in the file's order.
void dump(const Dump& options, const Session& session);

}  // namespace sparsefeed::offline
