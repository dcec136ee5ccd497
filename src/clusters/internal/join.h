#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/array.h"

namespace sparsefeed::clusters {

struct JoinRule {
  std::vector<int64_t> shifts;  // one per part, or none
  bool along_last_axis = false;
  bool keeps_negatives = false;  // they are padding, and are not shifted
};

// Concatenates, without a copy if the parts are successive slices. A part without elements may have
// any type and shape. Errors name `key`.
Array join(std::span<const Array> parts, const JoinRule& rule, const std::string& key);

// Where each part starts in the result, and where the last one ends.
std::vector<int64_t> join_boundaries(std::span<const Array> parts, const JoinRule& rule);

// For each part, the sum over the earlier ones of their largest value + 1.
std::vector<int64_t> shifts_past_largest(std::span<const Array> parts, const std::string& key);

}  // namespace sparsefeed::clusters
