#pragma once

#include <cstdint>

namespace sparsefeed::stream {

// The first part of each key of a random choice, which keeps the uses of one seed apart. Saved
// states depend on these numbers.
enum Purpose : uint8_t {
  kPartKey = 1,

  kCalibrationKey = 2,
  kPassKey = 3,
  kDrawKey = 4,
  kWindowKey = 5,

  // Clusters and exports never share a stream, and go on from the same number.
  kEpochKey = 6,
  kSampleKey = 7,
  kGroupKey = 8,

  kGameKey = 6,
  kExportShuffleKey = 7,
};

}  // namespace sparsefeed::stream
