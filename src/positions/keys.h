// The keys of a position stream's random choices, as docs/order.md defines them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/random.h"
#include "stream/purposes.h"

namespace sparsefeed::positions {

inline constexpr uint64_t kCalibrationBlocks = 64;

// Of a source with that many blocks. Block 0 is among them because something is sure to start
// there.
inline std::vector<uint64_t> calibration_places(uint64_t blocks) {
  const Permutation rest(std::max<uint64_t>(2, blocks) - 1, make_key(stream::kCalibrationKey));
  std::vector<uint64_t> places(std::min(blocks, kCalibrationBlocks));
  for (uint64_t i = 1; i < places.size(); ++i) places[i] = 1 + rest[i - 1];
  return places;
}

inline uint64_t pass_key(uint64_t seed, uint64_t source, uint64_t pass) {
  return make_key(stream::kPassKey, seed, source, pass);
}

inline uint64_t draw_key(uint64_t seed, uint64_t source, uint64_t pass, uint64_t place) {
  return make_key(stream::kDrawKey, seed, source, pass, place);
}

inline uint64_t shuffle_key(uint64_t seed, uint64_t window) {
  return make_key(stream::kWindowKey, seed, window);
}

}  // namespace sparsefeed::positions
