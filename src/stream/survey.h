#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stream/job.h"

namespace sparsefeed::stream {

// What a stream's filter makes of a sample of its data, for a person to look at.
struct Survey final : Product {
  struct Removal {
    std::string rule;
    double share = 0;  // of the items read, after the rules before it
  };

  // Shares that add up to 1, a pair for each label.
  struct Distribution {
    std::string name;
    std::vector<std::string> labels;
    std::vector<double> read;
    std::vector<double> delivered;
  };

  size_t bytes() const override { return 0; }

  uint64_t items = 0;  // read
  double kept = 0;     // share of them
  std::vector<Removal> removals;
  std::vector<Distribution> distributions;
};

}  // namespace sparsefeed::stream
