// Where each generation of Superpoint Transformer keeps the parts of a container.
#pragma once

#include <optional>

#include "clusters/hdf5/group.h"
#include "clusters/layouts/lazy_csr.h"

namespace sparsefeed::clusters {

// Without `kind`, the group's path and the names in it decide.
LazyCsr open_csr(const Group& group, std::optional<CsrKind> kind);

// Whether the group is a container, rather than a level or a NAG.
bool is_container(const Group& group);

}  // namespace sparsefeed::clusters
