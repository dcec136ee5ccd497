// What the terminal shows. It is made from the JSON, so the two cannot disagree.
#pragma once

#include <string>

#include "offline/findings.h"
#include "offline/json.h"
#include "offline/scan.h"

namespace sparsefeed::offline {

Json json_of(const Findings& findings);

std::string inspection_summary(const Json& inspection);
std::string export_summary(const Json& report);

}  // namespace sparsefeed::offline
