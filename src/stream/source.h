#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "storage/file.h"

namespace sparsefeed::stream {

inline constexpr size_t kMaxSources = 64;

// Files that are mixed into a stream as one.
struct Source {
  std::vector<std::string> patterns;
  double weight = 1;  // its share of the items, when there are several sources
  // For each pattern, how many of its last files are taken, or 0 for all. It may be empty.
  std::vector<uint64_t> last;
  std::string advice_if_missing;  // ends the error for a pattern that matches nothing
};

// Throws unless its weight is usable or 0.
void validate(const Source& source);

// Throws unless there are 1 to 64 such sources, not all of weight 0. Only a cyclic, shuffled stream
// can mix several.
void validate(std::span<const Source> sources, bool can_mix = true);

// Leaves of a pattern's files the last `count` by name, and those that `is_wanted`. Numbers in
// names go by their value. They stay in their order.
void keep_last(std::vector<FileLocation>& files, uint64_t count,
               const std::function<bool(const FileLocation&)>& is_wanted = nullptr);

// The first pattern and how many more there are, for messages.
std::string name_of(const Source& source);

}  // namespace sparsefeed::stream
