#pragma once

#include "formats/detection.h"

namespace sparsefeed::formats {

// Throws an Error that names the option to give, if the start of the file plainly contradicts what
// is assumed of its labels: whose scores and results they are, or that scores are not in pawns.
void check_labels(const ByteSource& file, const Detection& detection,
                  const Interpretation& interpretation);

}  // namespace sparsefeed::formats
