#pragma once

#include <cstdint>
#include <string>

namespace sparsefeed {

// How far a long piece of work has come.
struct Progress {
  enum class Unit : uint8_t { kFiles, kBytes };

  std::string activity;  // such as "unpacking a.binpack.zst"
  uint64_t done = 0;
  uint64_t total = 0;  // 0 if it is not known
  Unit unit = Unit::kFiles;
};

}  // namespace sparsefeed
