#pragma once

#include <filesystem>
#include <string>

namespace sparsefeed::config {

inline constexpr size_t kLargestFile = size_t{16} << 20;

// The whole of a file of settings, certificates or tokens.
std::string read_text(const std::filesystem::path& file, size_t most_bytes = kLargestFile);

}  // namespace sparsefeed::config
