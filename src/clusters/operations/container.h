#pragma once

#include <memory>
#include <optional>
#include <string>

#include "clusters/arrays/csr.h"
#include "clusters/arrays/index.h"
#include "storage/file.h"

namespace sparsefeed::clusters {

struct LazyCsr;

// A Csr to load or select from, in a file or in memory. Opening reads metadata only; each call then
// reads and checks just what it needs. Thread-safe. Copies share the open file.
class Container {
 public:
  // Throws unless `group` can be read as `kind`. Without one, the names in the file decide, and a
  // standalone v3 InstanceData, which nothing marks as one, is generic.
  static Container open(const FileLocation& file, const std::string& group = "/",
                        std::optional<CsrKind> kind = std::nullopt);
  // The Cluster "sub" of one level of a NAG, wherever the file's generation keeps it.
  static Container open_sub(const FileLocation& file, int level);
  explicit Container(const Csr& csr);

  CsrKind kind() const;
  size_t group_count() const;
  size_t item_count() const;
  // The size of all its arrays, as stored. An update of a whole Cluster adds 4 bytes per item.
  uint64_t byte_size() const;

  // The groups that `index` names, in its order. A batch keeps its sizes only with Everything.
  Csr select(const Index& index = {}) const;

  // As select(), for a Cluster. With `update_sub`, members become positions in idx_sub, and `index`
  // must not repeat a cluster.
  ClusterSelection select_clusters(const Index& index, bool update_sub) const;

  // The cluster of each point. The members must be a permutation.
  Array to_super_index() const;

 private:
  explicit Container(std::shared_ptr<const LazyCsr> source) : source_(std::move(source)) {}

  std::shared_ptr<const LazyCsr> source_;
};

}  // namespace sparsefeed::clusters
