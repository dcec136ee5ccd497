// From a request for positions to its order, step by step.
#pragma once

#include "positions/file_set.h"
#include "stream/opening.h"

namespace sparsefeed::positions {

// A step fails for a file that lacks one of `needs` altogether. Throws at once if a saved state has
// other settings.
stream::Step open(const Resources& resources, OrderSettings settings, formats::Needs needs,
                  const stream::Resumption& resumption, stream::Cursor start);

}  // namespace sparsefeed::positions
