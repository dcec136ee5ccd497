#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sparsefeed::clusters {

// Which levels and keys of a NAG to open.
struct LoadOptions {
  using Keys = std::optional<std::vector<std::string>>;

  // A text that is equal only for equal options.
  std::string key() const;

  std::optional<int> low;  // unset: the first level stored
  int high = -1;           // included; negative: the top
  // Unset keeps every key. Names that a level lacks are skipped.
  Keys keys;
  Keys keys_low;          // for level `low`; unset: as `keys`
  bool subgroups = true;  // else only those that the keys name
};

}  // namespace sparsefeed::clusters
