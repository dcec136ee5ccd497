#include "clusters/operations/preload.h"

#include "clusters/arrays/keys.h"

namespace sparsefeed::clusters {
namespace {

void move_to_memory(LazyArray& source) { source = LazyArray(source.read(), source.place()); }

void move_to_memory(LazyCsr& source) {
  move_to_memory(source.pointers);
  for (LazyCsr::Column& column : source.columns) move_to_memory(column.values);
  if (source.sizes) move_to_memory(*source.sizes);
}

// Shares the arrays of `key` if the filter lets it through.
template <class Stored>
void move_to_memory(std::optional<Stored>& unfiltered, const std::map<std::string, Stored>& loaded,
                    const std::string& key) {
  if (!unfiltered) return;
  if (const auto found = loaded.find(key); found != loaded.end()) {
    unfiltered = found->second;
  } else {
    move_to_memory(*unfiltered);
  }
}

void move_to_memory(LazyLevel& level) {
  for (auto* arrays : {&level.tensors, &level.slices, &level.increments}) {
    for (auto& [key, array] : *arrays) move_to_memory(array);
  }
  for (auto& [key, container] : level.containers) move_to_memory(container);
  move_to_memory(level.pos, level.tensors, kPos);
  move_to_memory(level.super_index, level.tensors, kSuperIndex);
  move_to_memory(level.edges, level.tensors, kEdgeIndex);
  move_to_memory(level.sub, level.containers, kSub);
}

void group_by_parent(LazyLevel& level, const LazyCsr& children) {
  const Csr cluster = children.read();
  const Nodes order(cluster.columns[0].values);
  // With every point a cluster of its own, "the parent of a point" is its place in the order.
  level.stored_at = parents_of(make_cluster(Nodes::iota(order.size() + 1).array(), order.array()),
                               children.columns[0].values.place());
  for (auto& [key, tensor] : level.tensors) {
    if (level.role_of(key, tensor) != Role::kPerNode) continue;
    tensor = LazyArray(tensor.take(order), tensor.place());
  }
  for (auto& [key, container] : level.containers) {
    if (level.is_link(key)) continue;
    Csr grouped = container.take(order);
    if (container.sizes) grouped.sizes = container.sizes->read();
    container = as_lazy(grouped, container.place);
  }
}

}  // namespace

LazyNag preload(const LazyNag& source) {
  LazyNag result = source;
  std::vector<LazyLevel>& levels = result.levels;
  // Crops go by the positions of level 1, which must therefore stay in order.
  const bool groups = source.first_level == 0 && levels.size() > 1 && !levels[0].stored_at &&
                      (levels[1].sub || levels[0].super_index);
  if (groups) levels[0].pos.reset();
  for (LazyLevel& level : levels) move_to_memory(level);
  if (groups) group_by_parent(levels[0], result.children(1));
  return result;
}

}  // namespace sparsefeed::clusters
