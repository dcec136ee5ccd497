#pragma once

#include "clusters/internal/nag_source.h"

namespace sparsefeed::clusters {

// The same NAG in memory, level 0 stored segment by segment. A few percent of scattered
// points touch most cache lines of every array; grouped, they touch their own share.
NagSource preload(const NagSource& source);

}  // namespace sparsefeed::clusters
