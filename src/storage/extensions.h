// What the ends of files' names say, in any letter case.
#pragma once

#include <string>

namespace sparsefeed {

bool is_named_as_compressed(const std::string& file_name);

// In lower case, and before a .gz, .zst or .bz2: ".pgn" for "a.PGN.gz".
std::string extension_within(const std::string& file_name);

bool has_hdf5_extension(const std::string& file_name);

}  // namespace sparsefeed
