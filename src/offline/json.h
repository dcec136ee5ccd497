#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace sparsefeed::offline {

using Json = nlohmann::json;

// A file's name need not be UTF-8, and must not keep a report from being written.
inline std::string to_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace sparsefeed::offline
