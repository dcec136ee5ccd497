#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "base/dispatcher.h"

namespace sparsefeed::clusters {

class Dataset;

// Fills `out` with whole rows of a dataset, from `first_row` on. The signature is empty, because
// every handler sees every dataset and declines what it cannot read.
using ReadPaths =
    Dispatcher<std::monostate,
               std::monostate(const Dataset& dataset, size_t first_row, std::span<uint8_t> out)>;

// "hdf5-direct" reads contiguous datasets with pread, on any number of threads at once.
// "hdf5-library" reads the rest through libhdf5, one thread at a time.
ReadPaths& read_paths();

}  // namespace sparsefeed::clusters
