// What a file or a request may ask for. The largest real tiles have 10 million points in 0.5 GB.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sparsefeed::clusters {

// The longest axis of an array. The limit lets node numbers and pointers be int32.
inline constexpr size_t kMaxRows = size_t{1} << 30;
inline constexpr size_t kMaxRank = 8;
inline constexpr uint64_t kMaxArrayBytes = uint64_t{4} << 30;

// The datasets opened in a file may together unpack to kFreeBytes + kMaxExpansion * its size.
inline constexpr uint64_t kFreeBytes = uint64_t{64} << 20;
inline constexpr uint64_t kMaxExpansion = 100;

// The size of a selection that repeats groups, and so outgrows its container.
inline constexpr uint64_t kMaxRepeatedBytes = uint64_t{256} << 20;

inline constexpr size_t kMaxLevels = 32;
inline constexpr size_t kMaxGroupEntries = 1024;
inline constexpr size_t kMaxCorners = 8;  // of a face, or of any other tuple of nodes
inline constexpr size_t kMaxKeyBytes = 255;
inline constexpr size_t kMaxHistogramWidth = 65'536;
inline constexpr size_t kMaxCrops = 256;
inline constexpr size_t kMaxTilesSampledTogether = 64;  // they are all open at once
inline constexpr size_t kMaxPieces = 4096;              // of one tile

}  // namespace sparsefeed::clusters
