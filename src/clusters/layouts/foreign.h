// Tells a sound HDF5 file that another program wrote from a damaged one of ours.
#pragma once

#include "clusters/hdf5/group.h"

namespace sparsefeed::clusters {

// These throw kMismatch, listing what the group holds, if it was never meant to be such a thing.
void refuse_foreign_data(const Group& group);
void refuse_foreign_container(const Group& group);

}  // namespace sparsefeed::clusters
