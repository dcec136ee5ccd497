#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sparsefeed {

// For "did you mean": the one of `names` that the fewest edits make of `name`, if that takes at
// most `most_edits`.
std::optional<std::string_view> nearest(std::string_view name,
                                        const std::vector<std::string_view>& names,
                                        size_t most_edits = SIZE_MAX);

}  // namespace sparsefeed
