// Data that the configuration gives a name to.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/filter.h"
#include "config/sources.h"

namespace sparsefeed::server {

struct Dataset {
  std::string description;
  config::Sources sources;
  config::Split split = config::kDefaultSplit;
  bool split_by_game = false;
  std::string part;  // empty for all of the data
  std::optional<config::FilterValues> filter;
  filter::OwnRules own;
  std::string toml;  // the dataset's table, as given
};

using Datasets = std::map<std::string, Dataset>;

// Reads the table `datasets`.
Datasets read_datasets(const config::Value& table);

}  // namespace sparsefeed::server
