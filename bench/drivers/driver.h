// A driver does the work of a benchmark a step at a time, and the suite measures it from outside.
// For each number on standard input it takes that many steps, and prints what they added up to.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "generations.h"

namespace sparsefeed::bench {

inline constexpr int kBatchSize = 16384;

struct Tally {
  uint64_t positions = 0;
  uint64_t kept = 0;
  uint64_t features = 0;  // active in one row of each position
  uint64_t bytes = 0;
};

using Arguments = std::vector<std::string>;
using Step = std::function<void(Tally&)>;

// As Profile.argument() in suite/workload.py writes it.
inline nnue::nnue_2026::SkipConfig parse_filter(const std::string& text) {
  nnue::nnue_2026::SkipConfig skip{};
  std::istringstream in(text);
  in >> skip.filtered >> skip.random_fen_skipping >> skip.wld_filtered >> skip.early_fen_skipping >>
      skip.soft_early_fen_skipping >> skip.simple_eval_skipping;
  for (double& y : skip.pc_y) in >> y;
  for (auto& point : skip.ply_curve) in >> point.x >> point.y;
  if (!in) throw std::invalid_argument("not a filter: " + text);
  return skip;
}

// A driver's `main`.
inline int drive(int argc, char** argv, Step (*prepare)(const Arguments&)) try {
  const Step step = prepare({argv + 1, argv + argc});
  for (uint64_t steps = 0; std::cin >> steps;) {
    Tally tally;
    while (steps-- > 0) step(tally);
    fmt::print("{} {} {} {}\n", tally.positions, tally.kept, tally.features, tally.bytes);
    std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}

}  // namespace sparsefeed::bench
