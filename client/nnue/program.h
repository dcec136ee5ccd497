#pragma once

#include <string>

namespace sparsefeed::nnue {

// The daemon that belongs to this library.
std::string find_program();

}  // namespace sparsefeed::nnue
