#include "base/nearest.h"

#include <algorithm>
#include <numeric>

namespace sparsefeed {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest(std::string_view name,
                                        const std::vector<std::string_view>& names,
                                        size_t most_edits) {
  constexpr size_t kLongest = 256;
  const auto distance = [&](std::string_view other) {
    return edit_distance(name.substr(0, kLongest), other);
  };
  const auto best = std::ranges::min_element(names, {}, distance);
  if (best == names.end() || distance(*best) > most_edits) return std::nullopt;
  return *best;
}

}  // namespace sparsefeed
