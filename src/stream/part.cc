#include "stream/part.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/random.h"
#include "stream/purposes.h"

namespace sparsefeed::stream {

Part Part::named(const std::string& name, std::span<const double> split) {
  constexpr std::array<std::string_view, 3> kNames = {"train", "val", "test"};
  const auto place = static_cast<size_t>(std::ranges::find(kNames, name) - kNames.begin());
  if (place == kNames.size()) {
    fail(ErrorKind::kInvalidArgument, "part is {}; use train, val or test", quote(name));
  }
  const auto sum_of_first = [&](size_t count) {
    return std::accumulate(split.begin(), split.begin() + static_cast<ptrdiff_t>(count), 0.0);
  };
  const double total = sum_of_first(split.size());
  if (split.size() != kNames.size() || std::ranges::min(split) < 0 || !std::isnormal(total)) {
    fail(ErrorKind::kInvalidArgument,
         "split must be three sizes, for train, val and test: none negative and not all 0");
  }
  const auto boundary = [&](size_t count) {
    return static_cast<uint64_t>(sum_of_first(count) / total * 0x1p32);
  };
  return {name, boundary(place), boundary(place + 1)};
}

bool Part::contains(uint64_t file_key, uint64_t piece) const {
  const uint64_t hash = make_key(kPartKey, file_key, piece) >> 32;
  return begin <= hash && hash < end;
}

}  // namespace sparsefeed::stream
