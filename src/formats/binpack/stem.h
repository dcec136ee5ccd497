// The full entry that opens a chain.
#pragma once

#include <cstdint>
#include <span>

#include "chess/position.h"
#include "formats/binpack/layout.h"

namespace sparsefeed::formats::binpack {

inline constexpr uint16_t kLargestStemPly = 16'383;

// Which castling rights a stem may have.
enum class Rights : uint8_t { kOrthodox, kOfCornerRooks };

struct Stem {
  chess::Entry entry;
  uint16_t continuations = 0;
};

// Returns what is wrong with the bytes, or null. It writes in place, since to copy an entry that
// was just built stalls. `use_pdep` is for callers at the AVX2 level or above.
const char* read_stem(std::span<const uint8_t, kStemBytes> bytes, chess::Entry& entry,
                      uint16_t& continuations, bool use_pdep, Rights rights);

// Its ply must be at most kLargestStemPly, and its castling rights orthodox.
void write_stem(const Stem& stem, std::span<uint8_t, kStemBytes> bytes);

}  // namespace sparsefeed::formats::binpack
