#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/array.h"
#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {

struct JoinRule {
  std::vector<int64_t> shifts;  // one per part, or none
  bool along_last_axis = false;
  bool keeps_negatives = false;    // they are padding, and are not shifted
  std::vector<Extremes> extremes;  // of each part, if they are known already
};

// Concatenates, without a copy if the parts are successive slices. A part without elements may have
// any type and shape. Errors name `key`.
Array join(std::span<const Array> parts, const JoinRule& rule, const std::string& key);

// Where each part starts in the result, and where the last one ends.
std::vector<int64_t> join_boundaries(std::span<const Array> parts, const JoinRule& rule);

// Shifts each part by the sum, over the earlier ones, of their largest value + 1.
JoinRule past_largest(std::span<const Array> parts, const std::string& key);

}  // namespace sparsefeed::clusters
