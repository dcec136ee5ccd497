#pragma once

#include <set>
#include <string>
#include <vector>

#include "offline/scan.h"

namespace sparsefeed::offline {

// What reading met with, beside positions.
struct Findings {
  // Damage is thrown if `stop_at_damage`, and is otherwise a warning.
  void add(const formats::BlockContents& contents, bool stop_at_damage, Terminal& terminal);
  void add(const Findings& other);
  void add_yield(const PositionFile& file, const ScannedBlock& block);

  uint64_t entries = 0;
  uint64_t faults = 0;
  std::vector<std::string> first_faults;
  formats::Tally notes;
  // The ids of the files that had a block with positions, and of those that had one without.
  std::set<uint64_t> fruitful_files;
  std::set<uint64_t> barren_files;
};

}  // namespace sparsefeed::offline
