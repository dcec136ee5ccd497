#pragma once

#include "formats/detection.h"

namespace sparsefeed::formats {

// Throws an Error that names the option to give, if a sample of the file plainly contradicts what
// is assumed of its labels: whose scores and results they are, or that scores are not in pawns.
// `size` is none for a wrapped file that has not been read to its end.
void check_labels(const ByteSource& file, std::optional<uint64_t> size, const Detection& detection,
                  const Interpretation& interpretation);

}  // namespace sparsefeed::formats
