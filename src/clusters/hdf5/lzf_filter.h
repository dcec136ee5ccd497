// h5py's compression="lzf".
#pragma once

#include <hdf5.h>

namespace sparsefeed::clusters {

inline constexpr H5Z_filter_t kLzfFilter = 32000;

// Lets libhdf5 read it. It needs the library lock.
void register_lzf_filter();

}  // namespace sparsefeed::clusters
