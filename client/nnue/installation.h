#pragma once

#include <string>

namespace sparsefeed::nnue {

// The features file that takes the place of the trainer's names: the one in SPARSEFEED_FEATURES, or
// else the one that this library was installed with. Empty if there is none.
std::string features_file();

// The daemon that belongs to this library.
std::string find_program();

}  // namespace sparsefeed::nnue
