#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clusters/arrays/csr.h"
#include "clusters/arrays/numbers.h"
#include "clusters/hdf5/lazy_array.h"

namespace sparsefeed::clusters {

// A Csr whose arrays may still be in their file. Whatever it returns has been checked.
struct LazyCsr {
  struct Column {
    LazyArray values;
    bool is_index = false;
  };

  CsrKind kind = CsrKind::kGeneric;
  std::string place;
  LazyArray pointers;
  std::vector<Column> columns;
  size_t width = 0;
  std::optional<LazyArray> sizes;
  // A stored Cluster's members must be below their count. One in memory may be a raw selection.
  bool has_dense_members = false;
  // Set once all pointers have been seen to ascend. Copies share it.
  std::shared_ptr<std::atomic<bool>> is_in_order = std::make_shared<std::atomic<bool>>();

  size_t group_count() const { return pointers.rows() - 1; }
  size_t item_count() const { return columns[0].values.rows(); }
  uint64_t byte_size() const;

  // Throws unless the types and shapes fit the kind and each other. The rest relies on it.
  void check_shapes() const;

  Csr read() const;
  Array read_pointers() const;
  Csr take(const Nodes& groups) const;
  // Takes several lists of groups, which lie end to end and have the lengths `counts`, with one
  // pass over each array.
  std::vector<Csr> take(const Nodes& groups, std::span<const size_t> counts) const;
};

LazyCsr as_lazy(const Csr& csr, const std::string& place);

}  // namespace sparsefeed::clusters
