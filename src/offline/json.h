#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "config/text_file.h"

namespace sparsefeed::offline {

using Json = nlohmann::json;

// A file's name need not be UTF-8, and must not keep a report from being written.
inline std::string to_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

// The result is not an object if the file is missing or holds no JSON.
inline Json read_json(const std::filesystem::path& file) {
  if (!std::filesystem::is_regular_file(file)) return nullptr;
  return Json::parse(config::read_text(file), nullptr, false);
}

}  // namespace sparsefeed::offline
