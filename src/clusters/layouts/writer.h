// Writes Superpoint Transformer's v3 layout, integers narrowed as it narrows them. The same data
// gives the same bytes, and a file appears whole or not at all. Nothing is checked.
#pragma once

#include <filesystem>

#include "clusters/arrays/csr.h"
#include "clusters/arrays/nag.h"

namespace sparsefeed::clusters {

void write_file(const std::filesystem::path& path, const Csr& csr);
void write_file(const std::filesystem::path& path, const Nag& nag);

}  // namespace sparsefeed::clusters
