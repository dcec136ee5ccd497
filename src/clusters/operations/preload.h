#pragma once

#include "clusters/layouts/lazy_nag.h"

namespace sparsefeed::clusters {

// The same NAG in memory, level 0 stored segment by segment. A few percent of scattered
// points touch most cache lines of every array; grouped, they touch their own share.
LazyNag preload(const LazyNag& source);

}  // namespace sparsefeed::clusters
