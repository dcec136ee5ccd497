#pragma once

#include <cstdint>
#include <string>

namespace sparsefeed {

// Such as "1.2 MiB".
std::string size_text(uint64_t bytes);

}  // namespace sparsefeed
