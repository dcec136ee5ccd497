#pragma once

#include "formats/format.h"

namespace sparsefeed::formats {

struct Detection {
  const Format* format = nullptr;
  chess::Fields fields;  // the format's, less any that the first lines of a text file all lack
};

// Tells the format of unwrapped bytes: as named, else by content, else by extension. Throws an
// Error that lists the formats that were tried, or those that fit equally well.
Detection detect(const ByteSource& file, const Interpretation& interpretation = {});

bool starts_like_hdf5(const ByteSource& file);

}  // namespace sparsefeed::formats
