#include "clusters/operations/extract.h"

#include <algorithm>

#include "base/error.h"
#include "clusters/arrays/join.h"
#include "clusters/arrays/keys.h"
#include "clusters/layouts/tuples.h"
#include "clusters/operations/edges.h"
#include "clusters/operations/instances.h"

namespace sparsefeed::clusters {
namespace {

// One selection's share of the level that is being extracted.
struct SelectedRows {
  const Selection* selection;
  Nodes rows;
  Level* out;
};

// Takes all parts' rows of an array at once, so that collating them needs no copy. From a dataset
// it first reads the rows that any part wants, in file order, and then each part's own from those.
class RowTaker {
 public:
  RowTaker(const LazyLevel& level, std::span<const SelectedRows> parts) : parts_(parts) {
    std::vector<Array> lists;
    for (const SelectedRows& part : parts) {
      lists.push_back(part.rows.array());
      counts_.push_back(part.rows.size());
    }
    rows_ = Nodes(join(lists, {}, kNodeId));
    if (level.stored_at) rows_ = Nodes(take_rows(level.stored_at->array(), rows_));
  }

  void take(const std::string& key, const LazyArray& tensor) {
    const Renumbering* const plan = plan_for(tensor);
    const Array all =
        plan ? take_rows(tensor.take(plan->distinct), plan->positions) : tensor.take(rows_);
    for (size_t i = 0, first = 0; i < parts_.size(); first += counts_[i++])
      parts_[i].out->tensors[key] = all.slice(first, counts_[i]);
  }

  void take(const std::string& key, const LazyCsr& container) {
    const Renumbering* const plan = plan_for(container.columns[0].values);
    std::vector<Csr> each = plan ? as_lazy(container.take(plan->distinct), container.place)
                                       .take(plan->positions, counts_)
                                 : container.take(rows_, counts_);
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i].out->containers[key] = std::move(each[i]);
  }

 private:
  // How to take the rows in file order, or null if they can be taken as they are.
  const Renumbering* plan_for(const LazyArray& source) {
    if (source.takes_any_order()) return nullptr;
    if (!plan_ && !is_strictly_ascending(rows_)) plan_ = renumber(rows_);
    return plan_ ? &*plan_ : nullptr;
  }

  std::span<const SelectedRows> parts_;
  std::vector<size_t> counts_;
  Nodes rows_;
  std::optional<Renumbering> plan_;
};

void extract_edges(const LazyLevel& level, std::span<const SelectedRows> parts) {
  std::vector<Nodes> lists;
  for (const SelectedRows& part : parts) lists.push_back(part.rows);
  const std::vector<KeptEdges> kept = edges_within(level, lists);
  for (size_t i = 0; i < parts.size(); ++i) {
    std::map<std::string, Array>& out = parts[i].out->tensors;
    for (const auto& [key, tensor] : level.tensors) {
      if (key == kEdgeIndex) out[key] = kept[i].edge_index;
      if (level.role_of(key, tensor) == Role::kPerEdge) out[key] = tensor.take(kept[i].rows);
    }
  }
}

// Puts into `out` the tuples that lie wholly among `nodes`, renumbered, and the keys that follow
// them.
void extract_tuples(const LazyLevel& level, const std::string& key, const Nodes& nodes,
                    Level& out) {
  const LazyArray& source = level.tensors.at(key);
  if (!has_shape_of_tuples(source)) {
    fail(ErrorKind::kMismatch,
         "{} is {}, and a selection needs integers with a column for each face; transpose it, or "
         "leave it out of the keys",
         source.place(), type_and_shape(source.dtype(), source.shape()));
  }
  const Array stored = source.read();
  if (const auto [least, most] = extremes_of(stored);
      least < 0 || most >= static_cast<int64_t>(level.node_count)) {
    fail(ErrorKind::kMismatch,
         "{} holds {}, and by its name should hold numbers of the level's {} nodes, which a "
         "selection changes; leave it out of the keys, or rename it",
         source.place(), least < 0 ? least : most, level.node_count);
  }
  const Nodes numbers = Nodes::filled(level.node_count, -1);
  for (size_t i = 0; i < nodes.size(); ++i) numbers[nodes[i]] = static_cast<Node>(i);
  const Nodes corners = gather(numbers, Nodes(stored));

  const size_t width = source.rows();
  const size_t count = source.shape()[1];
  Nodes kept(count);
  size_t size = 0;
  for (size_t tuple = 0; tuple < count; ++tuple) {
    Node missing = 0;
    for (size_t corner = 0; corner < width; ++corner) missing |= corners[corner * count + tuple];
    kept[size] = static_cast<Node>(tuple);
    size += missing >= 0 ? 1 : 0;
  }
  kept.truncate(size);

  const Nodes result(Array::of<Node>({width, size}));
  for (size_t corner = 0; corner < width; ++corner) {
    for (size_t i = 0; i < size; ++i) result[corner * size + i] = corners[corner * count + kept[i]];
  }
  if (!level.unwanted.contains(key)) out.tensors[key] = result.array();
  for (const auto& [other, tensor] : level.tensors) {
    if (level.role_of(other, tensor) == Role::kPerTuple && tuples_of(level, other, tensor) == key)
      out.tensors[other] = tensor.take(kept);
  }
}

// The lowest level's sub points at what was not loaded, and is renumbered all the same.
void extract_lowest_sub(const LazyLevel& level, const SelectedRows& part, NodeIds node_ids) {
  const LazyCsr& sub = *level.sub;
  const auto [link, points] = link_down(sub.take(part.rows), sub.columns[0].values.place());
  part.out->containers[kSub] = link.cluster();
  const auto earlier = level.tensors.find(kSubId);
  if (earlier != level.tensors.end() && earlier->second.shape() == Array::Shape{sub.item_count()}) {
    part.out->tensors[kSubId] = earlier->second.take(points);
  } else if (node_ids == NodeIds::kAdd) {
    part.out->tensors[kSubId] = points.array();
  }
}

void extract_links(const LazyNag& source, size_t position, const SelectedRows& part,
                   NodeIds node_ids) {
  const LazyLevel& level = source.levels[position];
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
bool is_summed_upwards(const LazyNag& source, const std::string& key) {
  const auto& lowest = source.levels[0].containers;
  return (key == "obj" || key == "obj_pred") && lowest.contains(key) &&
         lowest.at(key).kind == CsrKind::kInstances;
}

void extract_level(const LazyNag& source, size_t position, std::span<const SelectedRows> parts,
                   NodeIds node_ids) {
  const LazyLevel& level = source.levels[position];
  RowTaker taker(level, parts);
  for (const auto& [key, tensor] : level.tensors) {
    const Role role = level.role_of(key, tensor);
    if (role == Role::kTuples) {
      for (const SelectedRows& part : parts) extract_tuples(level, key, part.rows, *part.out);
    }
    if (level.unwanted.contains(key)) continue;
    if (role == Role::kPerNode) taker.take(key, tensor);
    if (role == Role::kWhole) {
      const Array whole = tensor.read();
      for (const SelectedRows& part : parts) part.out->tensors[key] = whole;
    }
  }
  for (const auto& [key, container] : level.containers) {
    const bool is_rebuilt = level.is_link(key) || (position > 0 && is_summed_upwards(source, key));
    if (!is_rebuilt) taker.take(key, container);
  }
  if (level.edges) extract_edges(level, parts);
  for (const SelectedRows& part : parts) {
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
  const LazyNag& source = selections.front().source();
  std::vector<Nag> nags(selections.size(),
                        {source.first_level, std::vector<Level>(source.levels.size())});
  for (size_t level = 0; level < source.levels.size(); ++level) {
    std::vector<SelectedRows> parts;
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
