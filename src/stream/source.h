#pragma once

#include <span>
#include <string>
#include <vector>

namespace sparsefeed::stream {

// Files that are mixed into a stream as one.
struct Source {
  std::vector<std::string> patterns;
  double weight = 1;  // its share of the items, when there are several sources
};

// Throws unless there are 1 to 64 sources with usable weights. Only a cyclic, shuffled stream can
// mix several.
void validate(std::span<const Source> sources, bool can_mix = true);

// The first pattern and how many more there are, for messages.
std::string name_of(const Source& source);

}  // namespace sparsefeed::stream
