// Filter settings by the names that the protocol, the clients and TOML files all use.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "config/value.h"
#include "filter/settings.h"

namespace sparsefeed::config {

// The settings that were given. The others have the defaults of a convention.
using FilterValues = std::map<std::string, std::variant<bool, int, double>>;

// The convention's defaults with `values` put in. Throws for a value that it does not take.
filter::Settings to_settings(const FilterValues& values, chess::Convention convention);

// The settings that have an effect, and the plain ones that are switched off. `to_settings` gives
// the same rules for them.
FilterValues to_values(filter::Settings settings);

// Reads a table such as { random_fen_skipping = 10 }, when the convention is not yet known.
FilterValues read_filter_values(const Value& table);

filter::Settings read_filter(const Value& table, chess::Convention convention);

// Reads "nnue-2026" or "nnue-2025".
chess::Convention read_convention(const Value& name);

}  // namespace sparsefeed::config
