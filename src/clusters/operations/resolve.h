#pragma once

#include <string>

#include "clusters/arrays/index.h"
#include "clusters/arrays/nodes.h"

namespace sparsefeed::clusters {

enum class Repeats { kAllowed, kRefused };

// The positions that `index` names among the `count` rows of `place`.
Nodes resolve(const Index& index, size_t count, Repeats repeats, const std::string& place);

}  // namespace sparsefeed::clusters
