#pragma once

#include <string>
#include <vector>

#include "offline/inputs.h"

namespace sparsefeed::offline {

// Reads all of every file, and prints each fault and then a summary. Returns the number of faults.
uint64_t validate(const std::vector<std::string>& patterns,
                  const formats::Interpretation& interpretation, const Session& session);

}  // namespace sparsefeed::offline
