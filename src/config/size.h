#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sparsefeed::config {

inline constexpr int64_t kLargestSize = int64_t{1} << 62;

// The bytes in a size such as "1.5 GiB". K, KB and KiB all mean 1024. None if the text is no size,
// or a size past kLargestSize.
std::optional<uint64_t> parse_size(const std::string& text);

}  // namespace sparsefeed::config
