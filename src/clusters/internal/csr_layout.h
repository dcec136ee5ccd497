// Where each generation of Superpoint Transformer keeps the parts of a container.
#pragma once

#include <optional>

#include "clusters/internal/csr_source.h"
#include "clusters/internal/group.h"

namespace sparsefeed::clusters {

// Without `kind`, the group's path and the names in it decide.
CsrSource open_csr(const Group& group, std::optional<CsrKind> kind);

// Whether it is a container, rather than a level or a NAG.
bool is_container(const Group& group);

}  // namespace sparsefeed::clusters
