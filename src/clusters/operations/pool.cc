#include "clusters/operations/pool.h"

#include <algorithm>

#include "base/error.h"
#include "clusters/arrays/limits.h"
#include "clusters/arrays/nodes.h"

namespace sparsefeed::clusters {

ClusterPool::ClusterPool(const Container& container) {
  const auto [cluster, update] = container.select_clusters({}, true);
  // Inverting the super index sorts every cluster in one counting pass.
  const Link sorted = link_up(Nodes(update->sub_super), cluster.group_count());
  const Nodes& place_of_point = sorted.parents;  // which is no longer needed
  for (size_t place = 0; place < sorted.members.size(); ++place) {
    place_of_point[sorted.members[place]] = static_cast<Node>(place);
  }
  pointers_ = sorted.pointers.array();
  ascending_ = sorted.members.array();
  places_ = gather(place_of_point, Nodes(cluster.columns[0].values)).array();
}

uint64_t ClusterPool::bytes_for(uint64_t cluster_count, uint64_t point_count) {
  return sizeof(Node) * (cluster_count + 1 + 2 * point_count);
}

ClusterSelection ClusterPool::collate(std::span<const Pick> picks) {
  const Nodes pointers(picks.size() + 1);
  pointers[0] = 0;
  size_t total = 0;
  for (size_t i = 0; i < picks.size(); ++i) {
    const auto bounds = picks[i].pool->pointers_.values<Node>().subspan(picks[i].cluster);
    total += bounds[1] - bounds[0];
    if (total > kMaxRows) {
      fail(ErrorKind::kLimit, "a batch would have more than {} points; lower batch_size", kMaxRows);
    }
    pointers[i + 1] = static_cast<Node>(total);
  }

  const Nodes members(total);
  const Nodes idx_sub(total);
  const Nodes sub_super(total);
  for (size_t i = 0; i < picks.size(); ++i) {
    const ClusterPool& pool = *picks[i].pool;
    const Node from = pool.pointers_.values<Node>()[picks[i].cluster];
    const Node to = pointers[i];
    const Node count = pointers[i + 1] - to;
    std::ranges::copy(pool.ascending_.values<Node>().subspan(from, count), idx_sub.begin() + to);
    std::ranges::transform(pool.places_.values<Node>().subspan(from, count), members.begin() + to,
                           [shift = to - from](Node place) { return place + shift; });
    std::fill_n(sub_super.begin() + to, count, static_cast<Node>(i));
  }
  Csr cluster = make_cluster(pointers.array(), members.array());
  cluster.sizes = Nodes::filled(picks.size(), 1).array();
  return {std::move(cluster), SubUpdate{idx_sub.array(), sub_super.array()}};
}

}  // namespace sparsefeed::clusters
