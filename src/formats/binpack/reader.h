#pragma once

#include "formats/format.h"

namespace sparsefeed::formats::binpack {

// Stockfish's binpack. Damage drops the whole chunk that it is in.
const Format& reader();

}  // namespace sparsefeed::formats::binpack
