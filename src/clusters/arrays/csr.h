#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/array.h"

namespace sparsefeed::clusters {

enum class CsrKind {
  kCluster,    // one column: the members
  kInstances,  // three: object identifier, points in the overlap, class
  kHistogram,  // two: the column and the value of each entry that is not 0
  kGeneric,
};

// Items in groups: group g owns rows pointers[g] up to pointers[g + 1] of every column. Integers
// may have any width. Copies share their arrays.
struct Csr {
  struct Column {
    Array values;
    bool is_index = false;  // holds identifiers, which batching shifts
  };

  CsrKind kind = CsrKind::kGeneric;
  Array pointers;
  std::vector<Column> columns;
  size_t width = 0;            // of a histogram's dense form
  std::optional<Array> sizes;  // of a batch: how many groups each element gave

  size_t group_count() const { return pointers.rows() - 1; }
};

Csr make_cluster(Array pointers, Array members);

// What the level below a selected Cluster needs in order to follow it.
struct SubUpdate {
  // The points that are left, ascending. None if all are: it would be 0, 1, 2...
  std::optional<Array> idx_sub;
  Array sub_super;  // the cluster of each of them
};

struct ClusterSelection {
  Csr cluster;
  std::optional<SubUpdate> update;
};

// "Cluster", "InstanceData", "Histogram" or "CSRData".
std::string_view to_string(CsrKind kind);

// What a column is called outside files: "points"; "obj", "count", "y"; "columns", "values"; or
// "value_<column>".
std::string column_name(CsrKind kind, size_t column);

}  // namespace sparsefeed::clusters
