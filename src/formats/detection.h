#pragma once

#include "formats/format.h"

namespace sparsefeed::formats {

struct Detection {
  const Format* format = nullptr;
  chess::Fields fields;     // the format's, less any that the first lines of a text file all lack
  uint64_t start_hash = 0;  // of the first bytes, which appending and compressing leave as they are
  bool may_have_scores = true;
  bool starts_sound = false;  // at least half of its start is positions of that format
  std::shared_ptr<const table::Layout> layout;  // of a table
};

// A server may have other files in its roots, whose text is none of its clients' business.
enum class Quoting : uint8_t { kAnyFile, kOnlyPositions };

// A fault's cause, up to where it quotes the file.
std::string without_quotation(const std::string& cause);

// Tells the format of unwrapped bytes: as named, else by content, else by extension. Throws an
// Error that lists the formats that were tried, or those that fit equally well.
Detection detect(const ByteSource& file, const Interpretation& interpretation = {},
                 Quoting quoting = Quoting::kAnyFile);

bool starts_like_hdf5(const ByteSource& file);

}  // namespace sparsefeed::formats
