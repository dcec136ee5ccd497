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
  std::string user;               // "the filter's wld_filtered"
  std::string_view beyond_board;  // "rule50" or "white_to_move", if it needs one of those
};

using Needs = std::vector<Need>;

Need need_of(const expression::Expression& expression);

// Of a filter, if there is one, and of the user's own rules.
Needs needs_of(const std::optional<filter::Settings>& built_in, const filter::OwnRules& own);

// For ReadOptions::needs.
chess::Fields fields_in(const Needs& needs);

// Throws an Error that names each field that the file lacks, and who needs it.
void require(const Needs& needs, const std::string& file_name, const Detection& detection,
             const Interpretation& interpretation);

}  // namespace sparsefeed::formats
