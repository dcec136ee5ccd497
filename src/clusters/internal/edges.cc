#include "clusters/internal/edges.h"

#include <algorithm>
#include <array>

namespace sparsefeed::clusters {
namespace {

// Few enough to stay in the first-level cache from being read to being looked up.
constexpr size_t kBlockEdges = 4096;

struct Edges {
  Nodes rows;
  Nodes sources;
  Nodes targets;
};

// Without a branch, which could not be predicted. `out` has room for all.
size_t list_marked(const Nodes& nodes, const uint8_t* is_marked, Node* out) {
  size_t count = 0;
  Node position = 0;
  for (const Node node : nodes) {
    out[count] = position++;
    count += is_marked[node];
  }
  return count;
}

// Those that start at a marked node. All are checked.
Edges edges_leaving(const LevelSource& level, const std::vector<uint8_t>& is_marked) {
  const std::array ends = {level.edges->row(0), level.edges->row(1)};
  const size_t total = level.edge_count();
  // Most of their pages are never touched.
  Edges edges{Nodes(total), Nodes(total), Nodes(total)};
  size_t count = 0;
  for (size_t first = 0; first < total; first += kBlockEdges) {
    const auto read = [&](const Source& end) {
      const Array block = end.read(first, std::min(kBlockEdges, total - first));
      check_range(block, level.node_count, end.place());
      return Nodes(block);
    };
    const Nodes sources = read(ends[0]);
    const Nodes targets = read(ends[1]);
    const size_t last = count + list_marked(sources, is_marked.data(), edges.rows.begin() + count);
    for (; count < last; ++count) {
      const Node place = edges.rows[count];
      edges.rows[count] = static_cast<Node>(first) + place;
      edges.sources[count] = sources[place];
      edges.targets[count] = targets[place];
    }
  }
  for (Nodes* list : {&edges.rows, &edges.sources, &edges.targets}) list->truncate(count);
  return edges;
}

// `numbers` has each node's new number, or -1.
KeptEdges keep_edges(const Edges& edges, const Nodes& numbers) {
  Nodes staying(edges.rows.size());
  size_t count = 0;
  for (size_t edge = 0; edge < staying.size(); ++edge) {
    staying[count] = static_cast<Node>(edge);
    count += (numbers[edges.sources[edge]] | numbers[edges.targets[edge]]) >= 0;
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

std::vector<KeptEdges> edges_within(const LevelSource& level, std::span<const Nodes> lists) {
  std::vector<uint8_t> is_listed(level.node_count);
  for (const Nodes& nodes : lists) {
    for (const Node node : nodes) is_listed[node] = 1;
  }
  const Edges candidates = edges_leaving(level, is_listed);

  std::vector<KeptEdges> kept;
  const Nodes numbers = Nodes::filled(level.node_count, -1);
  for (const Nodes& nodes : lists) {
    for (size_t i = 0; i < nodes.size(); ++i) numbers[nodes[i]] = static_cast<Node>(i);
    kept.push_back(keep_edges(candidates, numbers));
    for (const Node node : nodes) numbers[node] = -1;
  }
  return kept;
}

}  // namespace sparsefeed::clusters
