#pragma once

#include <map>
#include <string>

#include "offline/export/plan.h"

namespace sparsefeed::offline {

// A job with every default and every file spelled out.
struct ResolvedJob {
  // `other_keys` go into the TOML, and are no part of the settings.
  ResolvedJob(const Plan& plan, config::Value::Entries other_keys);

  std::string toml;  // a job that gives the same bytes
  // What the bytes depend on. Files go by their ids, so they may move.
  std::map<std::string, std::string> settings;
};

}  // namespace sparsefeed::offline
