#pragma once

#include <string_view>

#include "formats/format.h"

namespace sparsefeed::formats::bin {

// The 40-byte records of nodchip's first NNUE tools. Damage drops the record that it is in.
const Format& reader();

// The format has no magic number, so the first record must do. Says what is wrong with it, or null.
const char* first_record_flaw(std::string_view head);

}  // namespace sparsefeed::formats::bin
