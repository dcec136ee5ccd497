#pragma once

#include <string>

namespace sparsefeed::client::detail {

// The bytes at that path, which whoever uses them checks.
std::string read_features_file(const std::string& path);

}  // namespace sparsefeed::client::detail
