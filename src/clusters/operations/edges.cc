#include "clusters/operations/edges.h"

#include <algorithm>
#include <numeric>

#include "clusters/arrays/loops.h"

namespace sparsefeed::clusters {
namespace {

// Few enough edges to stay in cache from being read to being looked up.
constexpr size_t kBlockEdges = 16384;

struct Ends {
  LazyArray sources;
  LazyArray targets;
};

struct Edges {
  Nodes rows;
  Nodes sources;
  Nodes targets;
};

Nodes checked(const Array& ends, const LazyLevel& level) {
  check_range(ends, level.node_count, level.edges->place());
  return Nodes(ends);
}

// Calls `visit(first_row, sources, targets)` until it returns false. Returns whether it never did.
bool for_each_block(const LazyLevel& level, const Ends& ends, const auto& visit) {
  for (size_t first = 0; first < level.edge_count(); first += kBlockEdges) {
    const size_t count = std::min(kBlockEdges, level.edge_count() - first);
    const Nodes sources = checked(ends.sources.read(first, count), level);
    if (!visit(static_cast<Node>(first), sources, checked(ends.targets.read(first, count), level)))
      return false;
  }
  return true;
}

// Where each node's edges start. Empty unless the edges are listed by source, as Superpoint
// Transformer does.
Nodes find_starts(const LazyLevel& level, const Ends& ends) {
  Nodes starts = Nodes::filled(level.node_count + 1, 0);
  Node* const stops = starts.begin() + 1;
  Node latest = 0;
  const auto note_stops = [&](Node row, const Nodes& sources, const Nodes& /*targets*/) {
    if (sources[0] < latest || !is_ascending(sources)) return false;
    for (const Node source : sources) stops[source] = ++row;
    latest = sources[sources.size() - 1];
    return true;
  };
  if (!for_each_block(level, ends, note_stops)) return {};
  // A node without edges stops where the one before it does.
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin(), std::ranges::max);
  return starts;
}

Edges edges_from(const LazyLevel& level, const Ends& ends, const Nodes& starts,
                 const Nodes& nodes) {
  const Nodes ascending = is_ascending(nodes) ? nodes : renumber(nodes).distinct;
  const Nodes bounds(LazyArray(starts.array(), "").take_pairs(ascending));
  const Runs runs = measure_runs(bounds, level.edge_count()).value();
  return {rows_of_runs(bounds, runs.total), gather(ascending, owners_of(runs.pointers)),
          checked(ends.targets.take_runs(bounds, runs.total), level)};
}

// The edges with both ends in some list, in one pass over all.
Edges edges_among(const LazyLevel& level, const Ends& ends, std::span<const Nodes> lists) {
  std::vector<uint8_t> is_listed(level.node_count);
  for (const Nodes& nodes : lists) {
    for (const Node node : nodes) is_listed[node] = 1;
  }
  // Most of their pages are never touched.
  Edges edges{Nodes(level.edge_count()), Nodes(level.edge_count()), Nodes(level.edge_count())};
  size_t count = 0;
  for_each_block(level, ends, [&](Node first, const Nodes& sources, const Nodes& targets) {
    for_each_where(
        sources.size(),
        [&](size_t i) { return (is_listed[sources[i]] & is_listed[targets[i]]) != 0; },
        [&](size_t i) {
          edges.rows[count] = first + static_cast<Node>(i);
          edges.sources[count] = sources[i];
          edges.targets[count++] = targets[i];
        });
    return true;
  });
  for (Nodes* list : {&edges.rows, &edges.sources, &edges.targets}) list->truncate(count);
  return edges;
}

// `numbers` has each node's new number, or -1.
KeptEdges keep_edges(const Edges& edges, const Nodes& numbers) {
  Nodes staying(edges.rows.size());
  size_t count = 0;
  for (size_t i = 0; i < staying.size(); ++i) {
    staying[count] = static_cast<Node>(i);
    count += (numbers[edges.sources[i]] | numbers[edges.targets[i]]) >= 0;
  }
  staying.truncate(count);

  const Nodes ends(Array::of<Node>({2, count}));
  for (size_t i = 0; i < count; ++i) {
    ends[i] = numbers[edges.sources[staying[i]]];
    ends[count + i] = numbers[edges.targets[staying[i]]];
  }
  return {gather(edges.rows, staying), ends.array()};
}

}  // namespace

std::vector<KeptEdges> edges_within(const LazyLevel& level, std::span<const Nodes> lists) {
  const Ends ends{level.edges->row(0), level.edges->row(1)};
  std::shared_ptr<const Nodes> starts = *level.edge_starts;
  if (!starts)
    *level.edge_starts = starts = std::make_shared<const Nodes>(find_starts(level, ends));
  const bool is_by_source = !starts->empty();
  const Edges among_all = is_by_source ? Edges() : edges_among(level, ends, lists);

  std::vector<KeptEdges> kept;
  const Nodes numbers = Nodes::filled(level.node_count, -1);
  for (const Nodes& nodes : lists) {
    for (size_t i = 0; i < nodes.size(); ++i) numbers[nodes[i]] = static_cast<Node>(i);
    kept.push_back(
        keep_edges(is_by_source ? edges_from(level, ends, *starts, nodes) : among_all, numbers));
    for (const Node node : nodes) numbers[node] = -1;
  }
  return kept;
}

}  // namespace sparsefeed::clusters
