#pragma once

#include <string>

#include "offline/json.h"

namespace sparsefeed::offline {

// The text of report.json: a job's `results`, and which program made them, where and when.
std::string report_text(Json results, const std::string& kind, const Json& times);

}  // namespace sparsefeed::offline
