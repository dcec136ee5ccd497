// What the terminal shows. It is made from the JSON, so the two cannot disagree.
#pragma once

#include <string>

#include "tools/findings.h"
#include "tools/json.h"
#include "tools/scan.h"

namespace sparsefeed::tools {

Json json_of(const Findings& findings);

std::string inspection_summary(const Json& inspection);
std::string export_summary(const Json& report);

}  // namespace sparsefeed::tools
