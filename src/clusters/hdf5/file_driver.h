// A "virtual file driver": the interface by which libhdf5 leaves its I/O to us.
#pragma once

#include "clusters/hdf5/library.h"
#include "clusters/hdf5/yielding_reader.h"

namespace sparsefeed::clusters {

// Opens in libhdf5 the file that `reader` reads, which must outlive all that is opened in it. The
// library sees no path, takes no file lock and shares nothing with other openings of the file.
// Needs the library lock. On failure the handle is false, and `cause` says why.
Handle open_with_reader(YieldingReader& reader, std::string& cause);

}  // namespace sparsefeed::clusters
