#pragma once

#include <string>
#include <vector>

#include "storage/file.h"

namespace sparsefeed::clusters {

// Reads all of a file, a key at a time, and gives the first fault of each key and of each link
// between levels. A level whose nodes cannot be counted gives just that.
std::vector<std::string> find_faults(const FileLocation& file);

}  // namespace sparsefeed::clusters
