#include "clusters/operations/container.h"

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/layouts/csr_layout.h"
#include "clusters/layouts/foreign.h"
#include "clusters/layouts/lazy_csr.h"
#include "clusters/layouts/nag_layout.h"
#include "clusters/operations/resolve.h"

namespace sparsefeed::clusters {
namespace {

void require_cluster(const LazyCsr& source) {
  if (source.kind != CsrKind::kCluster) {
    fail(ErrorKind::kMismatch, "{} is a {}, not a Cluster", source.place, to_string(source.kind));
  }
}

}  // namespace

Container Container::open(const FileLocation& file, const std::string& group,
                          std::optional<CsrKind> kind) {
  return Container(std::make_shared<LazyCsr>(open_csr(Group::open(file, group), kind)));
}

Container Container::open_sub(const FileLocation& file, int level) {
  const Group root = Group::open(file, "/");
  const StoredLevels stored = find_levels(root);
  if (stored.prefix.empty())
    is_container(root) ? refuse_foreign_container(root) : refuse_foreign_data(root);
  if (level < stored.first || level > stored.last) {
    fail(ErrorKind::kInvalidArgument, "{}: has no level {}; it holds {} to {}", file.name, level,
         stored.first, stored.last);
  }
  const Group group = stored.open(root, level);
  if (!group.has("_cluster_") || !group.group("_cluster_").has(kSub)) {
    fail(ErrorKind::kNotFound, "{} has no Cluster {}", group.place(), quote(kSub));
  }
  return Container(
      std::make_shared<LazyCsr>(open_csr(group.group("_cluster_").group(kSub), CsrKind::kCluster)));
}

Container::Container(const Csr& csr)
    : source_(std::make_shared<LazyCsr>(as_lazy(csr, std::string(to_string(csr.kind))))) {}

CsrKind Container::kind() const { return source_->kind; }
size_t Container::group_count() const { return source_->group_count(); }
size_t Container::item_count() const { return source_->item_count(); }
uint64_t Container::byte_size() const { return source_->byte_size(); }

Csr Container::select(const Index& index) const {
  if (std::holds_alternative<Everything>(index)) return source_->read();
  return source_->take(resolve(index, group_count(), Repeats::kAllowed, source_->place));
}

ClusterSelection Container::select_clusters(const Index& index, bool update_sub) const {
  require_cluster(*source_);
  if (!update_sub) return {.cluster = select(index)};

  const bool whole = std::holds_alternative<Everything>(index);
  Csr cluster =
      whole ? source_->read()
            : source_->take(resolve(index, group_count(), Repeats::kRefused, source_->place));
  const std::string& place = source_->columns[0].values.place();
  if (whole && source_->has_dense_members) {
    const Nodes parents = parents_of(cluster, place);
    return {std::move(cluster), SubUpdate{.sub_super = parents.array()}};
  }
  const auto [link, points] = link_down(cluster, place);
  cluster.columns[0].values = link.members.array();
  return {std::move(cluster), SubUpdate{points.array(), link.parents.array()}};
}

Array Container::to_super_index() const {
  require_cluster(*source_);
  const Csr cluster = source_->read();
  const LazyArray& members = source_->columns[0].values;
  if (!source_->has_dense_members) {
    check_range(cluster.columns[0].values, item_count(), members.place());
  }
  return parents_of(cluster, members.place()).array();
}

}  // namespace sparsefeed::clusters
