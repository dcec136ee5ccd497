#include "clusters/arrays/csr.h"

#include <array>

namespace sparsefeed::clusters {

Csr make_cluster(Array pointers, Array members) {
  return {.kind = CsrKind::kCluster,
          .pointers = std::move(pointers),
          .columns = {{.values = std::move(members), .is_index = true}}};
}

std::string_view to_string(CsrKind kind) {
  constexpr std::array kNames = {"Cluster", "InstanceData", "Histogram", "CSRData"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string column_name(CsrKind kind, size_t column) {
  if (kind == CsrKind::kCluster) return "points";
  if (kind == CsrKind::kInstances) return std::array{"obj", "count", "y"}.at(column);
  if (kind == CsrKind::kHistogram) return std::array{"columns", "values"}.at(column);
  return "value_" + std::to_string(column);
}

}  // namespace sparsefeed::clusters
