// Nothing is invented: what needs a field that a file lacks is refused, unless there is a fill.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "filter/settings.h"
#include "formats/detection.h"

namespace sparsefeed::formats {

struct Need {
  chess::Fields fields;
  std::string user;  // "the filter's wld_filtered"
};

using Needs = std::vector<Need>;

Needs needs_of(const filter::Settings& filter);

// For ReadOptions::needs.
chess::Fields fields_in(const Needs& needs);

// Throws an Error that names each field that the file lacks, and who needs it.
void require(const Needs& needs, const std::string& file_name, const Detection& detection,
             const Interpretation& interpretation);

}  // namespace sparsefeed::formats
