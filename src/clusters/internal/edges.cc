#include "clusters/internal/edges.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "clusters/internal/loops.h"

namespace sparsefeed::clusters {
namespace {

// Few enough to stay in cache from being read to being looked up.
constexpr size_t kBlockEdges = 16384;
constexpr size_t kGroupEdges = 8;

struct Edges {
  Nodes rows;
  Nodes sources;
  Nodes targets;
};

// A byte for each node, and some more, so that a word can be read from any node on.
class Marks {
 public:
  explicit Marks(size_t node_count) : bytes_(node_count + sizeof(uint64_t)) {}

  void set(Node node) { bytes_[node] = 1; }
  uint8_t operator[](Node node) const { return bytes_[node]; }

  bool may_have_any(Node first, Node last) const {
    static_assert(std::endian::native == std::endian::little);
    uint64_t word = 0;
    std::memcpy(&word, &bytes_[first], sizeof(word));
    const int unwanted = 7 - (last - first);
    return unwanted < 0 || word << (8 * unwanted) != 0;
  }

 private:
  std::vector<uint8_t> bytes_;
};

// The positions of the edges that have both ends marked.
Nodes find_marked(const Nodes& sources, const Nodes& targets, const Marks& marks) {
  Nodes found(sources.size());
  size_t count = 0;
  const auto look_at = [&](size_t first, size_t edges) {
    for (size_t i = first; i < first + edges; ++i) {
      found[count] = static_cast<Node>(i);
      count += marks[sources[i]] & marks[targets[i]];
    }
  };
  // Files usually list edges by source, and then a group's first and last can rule all of it out.
  const size_t groups = is_ascending(sources) ? sources.size() / kGroupEdges : 0;
  for_each_where(
      groups,
      [&](size_t group) {
        const Node* const first = sources.begin() + group * kGroupEdges;
        return marks.may_have_any(first[0], first[kGroupEdges - 1]);
      },
      [&](size_t group) { look_at(group * kGroupEdges, kGroupEdges); });
  look_at(groups * kGroupEdges, sources.size() - groups * kGroupEdges);
  found.truncate(count);
  return found;
}

// All of the level's edges are checked.
Edges edges_between(const LevelSource& level, const Marks& marks) {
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
    for (const Node i : find_marked(sources, targets, marks)) {
      edges.rows[count] = static_cast<Node>(first) + i;
      edges.sources[count] = sources[i];
      edges.targets[count++] = targets[i];
    }
  }
  for (Nodes* list : {&edges.rows, &edges.sources, &edges.targets}) list->truncate(count);
  return edges;
}

// `numbers` has each node's new number, or -1.
KeptEdges keep_edges(const Edges& edges, const Nodes& numbers) {
  Nodes staying(edges.rows.size());
  size_t count = 0;
  for_each_where(
      staying.size(), [&](size_t i) { return numbers[edges.sources[i]] >= 0; },
      [&](size_t i) {
        staying[count] = static_cast<Node>(i);
        count += numbers[edges.targets[i]] >= 0;
      });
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
  Marks listed(level.node_count);
  for (const Nodes& nodes : lists) {
    for (const Node node : nodes) listed.set(node);
  }
  const Edges candidates = edges_between(level, listed);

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
