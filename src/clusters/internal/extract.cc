#include "clusters/internal/extract.h"

#include <algorithm>

#include "clusters/internal/edges.h"
#include "clusters/internal/instances.h"
#include "clusters/internal/join.h"
#include "clusters/internal/keys.h"
#include "clusters/internal/tuples.h"

namespace sparsefeed::clusters {
namespace {

// One selection's share of the level that is being extracted.
struct Part {
  const Selection* selection;
  Nodes rows;
  Level* out;
};

// Takes all parts' rows of an array at once, so that collating them needs no copy. From a dataset
// it first reads the rows that any part wants, in file order, and then each part's own from those.
class RowTaker {
 public:
  RowTaker(const LevelSource& level, std::span<const Part> parts) : parts_(parts) {
    std::vector<Array> lists;
    for (const Part& part : parts) {
      lists.push_back(part.rows.array());
      counts_.push_back(part.rows.size());
    }
    rows_ = Nodes(join(lists, {}, kNodeId));
    if (level.stored_at) rows_ = Nodes(take_rows(level.stored_at->array(), rows_));
  }

  void take(const std::string& key, const Source& tensor) {
    const Renumbering* const plan = plan_for(tensor);
    const Array all =
        plan ? take_rows(tensor.take(plan->distinct), plan->positions) : tensor.take(rows_);
    for (size_t i = 0, first = 0; i < parts_.size(); first += counts_[i++])
      parts_[i].out->tensors[key] = all.slice(first, counts_[i]);
  }

  void take(const std::string& key, const CsrSource& container) {
    const Renumbering* const plan = plan_for(container.columns[0].values);
    std::vector<Csr> each = plan ? source_of(container.take(plan->distinct), container.place)
                                       .take(plan->positions, counts_)
                                 : container.take(rows_, counts_);
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i].out->containers[key] = std::move(each[i]);
  }

 private:
  // Null if the rows can be taken as they are.
  const Renumbering* plan_for(const Source& source) {
    if (source.takes_any_order()) return nullptr;
    if (!plan_ && !is_strictly_ascending(rows_)) plan_ = renumber(rows_);
    return plan_ ? &*plan_ : nullptr;
  }

  std::span<const Part> parts_;
  std::vector<size_t> counts_;
  Nodes rows_;
  std::optional<Renumbering> plan_;
};

void extract_edges(const LevelSource& level, std::span<const Part> parts) {
  std::vector<Nodes> lists;
  for (const Part& part : parts) lists.push_back(part.rows);
  const std::vector<KeptEdges> kept = edges_within(level, lists);
  for (size_t i = 0; i < parts.size(); ++i) {
    std::map<std::string, Array>& out = parts[i].out->tensors;
    for (const auto& [key, tensor] : level.tensors) {
      if (key == kEdgeIndex) out[key] = kept[i].edge_index;
      if (level.role_of(key, tensor) == Role::kPerEdge) out[key] = tensor.take(kept[i].rows);
    }
  }
}

// The lowest level's sub points at what was not loaded, and is renumbered all the same.
void extract_lowest_sub(const LevelSource& level, const Part& part, NodeIds node_ids) {
  const CsrSource& sub = *level.sub;
  const auto [link, points] = link_down(sub.take(part.rows), sub.columns[0].values.place());
  part.out->containers[kSub] = link.cluster();
  const auto earlier = level.tensors.find(kSubId);
  if (earlier != level.tensors.end() && earlier->second.shape() == Array::Shape{sub.item_count()}) {
    part.out->tensors[kSubId] = earlier->second.take(points);
  } else if (node_ids == NodeIds::kAdd) {
    part.out->tensors[kSubId] = points.array();
  }
}

void extract_links(const NagSource& source, size_t position, const Part& part, NodeIds node_ids) {
  const LevelSource& level = source.levels[position];
  if (level.tensors.contains(kSuperIndex)) {
    const bool is_top = position + 1 == source.levels.size();
    const Nodes parents = is_top ? renumber(source.parents(position, part.rows)).positions
                                 : part.selection->link(position + 1).parents;
    part.out->tensors[kSuperIndex] = parents.array();
  }
  if (!level.sub || !level.containers.contains(kSub)) return;
  if (position == 0) {
    extract_lowest_sub(level, part, node_ids);
  } else {
    part.out->containers[kSub] = part.selection->link(position).cluster();
  }
}

// Overlaps that the lowest level has are summed up from there, and not read.
bool is_summed_upwards(const NagSource& source, const std::string& key) {
  const auto& lowest = source.levels[0].containers;
  return (key == "obj" || key == "obj_pred") && lowest.contains(key) &&
         lowest.at(key).kind == CsrKind::kInstances;
}

void extract_level(const NagSource& source, size_t position, std::span<const Part> parts,
                   NodeIds node_ids) {
  const LevelSource& level = source.levels[position];
  RowTaker taker(level, parts);
  for (const auto& [key, tensor] : level.tensors) {
    const Role role = level.role_of(key, tensor);
    if (role == Role::kTuples) {
      for (const Part& part : parts) extract_tuples(level, key, part.rows, *part.out);
    }
    if (level.unwanted.contains(key)) continue;
    if (role == Role::kPerNode) taker.take(key, tensor);
    if (role == Role::kWhole) {
      const Array whole = tensor.read();
      for (const Part& part : parts) part.out->tensors[key] = whole;
    }
  }
  for (const auto& [key, container] : level.containers) {
    const bool is_rebuilt = level.is_link(key) || (position > 0 && is_summed_upwards(source, key));
    if (!is_rebuilt) taker.take(key, container);
  }
  if (level.edges) extract_edges(level, parts);
  for (const Part& part : parts) {
    part.out->node_count = part.rows.size();
    extract_links(source, position, part, node_ids);
    if (node_ids == NodeIds::kAdd) part.out->tensors.try_emplace(kNodeId, part.rows.array());
  }
}

void sum_instances_upwards(const Selection& selection, Nag& nag) {
  for (const auto& [key, container] : selection.source().levels[0].containers) {
    if (!is_summed_upwards(selection.source(), key)) continue;
    for (size_t i = 1; i < nag.levels.size(); ++i) {
      nag.levels[i].containers[key] =
          merge_instances(nag.levels[i - 1].containers.at(key), selection.link(i).parents,
                          nag.levels[i].node_count);
    }
  }
}

}  // namespace

std::vector<Nag> extract(std::span<const Selection> selections, NodeIds node_ids) {
  const NagSource& source = selections.front().source();
  std::vector<Nag> nags(selections.size(),
                        {source.first_level, std::vector<Level>(source.levels.size())});
  for (size_t level = 0; level < source.levels.size(); ++level) {
    std::vector<Part> parts;
    parts.reserve(selections.size());
    for (size_t i = 0; i < selections.size(); ++i) {
      parts.push_back({&selections[i], selections[i].rows(level), &nags[i].levels[level]});
    }
    extract_level(source, level, parts, node_ids);
  }
  for (size_t i = 0; i < selections.size(); ++i) sum_instances_upwards(selections[i], nags[i]);
  return nags;
}

}  // namespace sparsefeed::clusters
