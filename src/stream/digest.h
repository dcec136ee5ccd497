#pragma once

#include <string>
#include <string_view>

namespace sparsefeed::stream {

// 128 bits of a hash, in hex: a cache key that stands for a longer one.
std::string digest(std::string_view text);

}  // namespace sparsefeed::stream
