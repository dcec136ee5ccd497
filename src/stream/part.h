#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace sparsefeed::stream {

// Training, validation or test data: a share of the data that does not depend on the seed.
struct Part {
  // `name` is "train", "val" or "test", and `split` has their three relative sizes.
  static Part named(const std::string& name, std::span<const double> split);

  // Whether this part has that block, tile or cluster of the file with that key. For one split,
  // exactly one part does.
  bool contains(uint64_t file_key, uint64_t piece) const;

  std::string name;
  // A range of 32-bit hashes.
  uint64_t begin = 0;
  uint64_t end = 0;
};

}  // namespace sparsefeed::stream
