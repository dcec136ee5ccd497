#pragma once

#include <span>

#include "chess/record.h"
#include "expression/program.h"

namespace sparsefeed::expression {

// Sets out[i] to whether the mover is in check, for each of at most 64 chosen records. Nearly every
// filter asks that, so it has a kernel of its own. It exists on x86-64 only, and needs a fast pdep.
void find_checks_avx2(const chess::Record* records, std::span<const uint8_t> chosen, Word* out);

}  // namespace sparsefeed::expression
