// Values to and from TOML.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "config/text_file.h"
#include "config/value.h"

namespace sparsefeed::config {

// The top table of a TOML file.
Value read_toml(const std::filesystem::path& file, size_t most_bytes = kLargestFile);

// The text of a TOML file with this top table. Keys are sorted.
std::string to_toml_file(const Value::Entries& table);

// A value as it stands after "KEY = ".
std::string to_toml(const Value& value);

// `text` in double quotes, on one line.
std::string toml_string(std::string_view text);

// `key` as it is, or in quotes if it needs them.
std::string toml_key(std::string_view key);

}  // namespace sparsefeed::config
