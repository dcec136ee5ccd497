#pragma once

#include <vector>

#include "positions/block_reader.h"

namespace sparsefeed::positions {

struct SurveyedBlock {
  BlockToRead block;
  double weight = 1;           // how many of the stream's blocks it stands for
  bool has_own_rules = false;  // its source has
};

// A job that reads the blocks unfiltered, one in each part, and makes a Survey of what the filter
// does to them.
stream::Job survey_blocks(std::vector<SurveyedBlock> sample);

}  // namespace sparsefeed::positions
