#include "clusters/operations/synthetic.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "base/error.h"
#include "base/random.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/limits.h"
#include "clusters/arrays/numbers.h"
#include "clusters/operations/instances.h"

namespace sparsefeed::clusters {
namespace {

constexpr float kCellMetres = 0.25F;
constexpr size_t kStripCells = 3;
constexpr size_t kClasses = 13;
constexpr size_t kSegmentsPerObject = 12;

float unit(Random& random) { return static_cast<float>(random.next() >> 40) * 0x1p-24F; }

// For values in [0, 1).
uint16_t to_half(float value) {
  return value < 0x1p-14F
             ? 0
             : static_cast<uint16_t>((std::bit_cast<uint32_t>(value) >> 13) - (112 << 10));
}

Array random_halves(size_t rows, size_t columns, Random& random) {
  Array array(DType::kFloat16, {rows, columns});
  auto* const halves = reinterpret_cast<uint16_t*>(array.bytes().data());
  std::generate_n(halves, rows * columns, [&] { return to_half(unit(random)); });
  return array;
}

// Every segment gets one point, and a share of the rest in proportion to a skewed weight.
Link scatter_points(size_t point_count, size_t segment_count, Random& random) {
  std::vector<uint64_t> weight_up_to(segment_count);
  uint64_t total = 0;
  for (uint64_t& sum : weight_up_to) {
    const uint64_t scale = uint64_t{1} << random.below(5);
    sum = total += scale * (4 + random.below(8));
  }
  const Nodes parents(point_count);
  Node* next = parents.begin();
  for (size_t segment = 0; segment < segment_count; ++segment) {
    const auto extra = static_cast<size_t>(static_cast<__uint128_t>(weight_up_to[segment]) *
                                           (point_count - segment_count) / total);
    Node* const end = parents.begin() + segment + 1 + extra;
    std::fill(next, end, static_cast<Node>(segment));
    next = end;
  }
  shuffle(std::span<Node>(parents), random.next());

  // Real files list members in no particular order.
  Link link = link_up(parents, segment_count);
  for (size_t segment = 0; segment < segment_count; ++segment) {
    shuffle(std::span(link.members.begin() + link.pointers[segment],
                      link.members.begin() + link.pointers[segment + 1]),
            random.next());
  }
  return link;
}

// Segments fill a square in strips that snake back and forth, so that any run of them is compact.
class Floor {
 public:
  explicit Floor(size_t segment_count) {
    while (width_ * width_ < segment_count) ++width_;
  }

  std::array<size_t, 2> cell_of(size_t segment) const {
    const size_t strip = segment / (width_ * kStripCells);
    return {along(strip, segment / kStripCells % width_),
            strip * kStripCells + segment % kStripCells};
  }

  // SIZE_MAX beyond the walls.
  size_t segment_at(size_t x, size_t y) const {
    if (x >= width_) return SIZE_MAX;
    const size_t strip = y / kStripCells;
    return (strip * width_ + along(strip, x)) * kStripCells + y % kStripCells;
  }

 private:
  size_t along(size_t strip, size_t x) const { return strip % 2 == 0 ? x : width_ - 1 - x; }

  size_t width_ = 1;
};

size_t object_of(size_t segment) { return segment / kSegmentsPerObject; }
uint8_t class_of(size_t segment) {
  return static_cast<uint8_t>(mix(object_of(segment)) % kClasses);
}

// Each point belongs wholly to its segment's object, and stands for a few raw points.
Csr point_instances(const Nodes& segments, Random& random) {
  const Nodes objects(segments.size());
  const Nodes counts(segments.size());
  const Nodes classes(segments.size());
  for (size_t point = 0; point < segments.size(); ++point) {
    objects[point] = static_cast<Node>(object_of(segments[point]));
    counts[point] = static_cast<Node>(1 + random.below(8));
    classes[point] = class_of(segments[point]);
  }
  return {.kind = CsrKind::kInstances,
          .pointers = Nodes::iota(segments.size() + 1).array(),
          .columns = {
              {objects.array(), true}, {narrowed(counts.array())}, {narrowed(classes.array())}}};
}

// Overlaps with classes in place of objects, which merge into a histogram's rows.
Csr by_class(Csr instances) {
  instances.columns[0].values = instances.columns[2].values;
  return instances;
}

Csr as_histogram(const Csr& classes) {
  return {.kind = CsrKind::kHistogram,
          .pointers = classes.pointers,
          .columns = {{classes.columns[0].values}, {classes.columns[1].values}},
          .width = kClasses + 1};
}

Level make_points(const Nodes& segments, const Floor& floor, Random& random) {
  Level level{.node_count = segments.size()};
  Array pos = Array::of<float>({segments.size(), 3});
  Array rgb = Array::of<uint8_t>({segments.size(), 3});
  float* coordinate = pos.values<float>().data();
  uint8_t* channel = rgb.bytes().data();
  for (const Node segment : segments) {
    for (const size_t cell : floor.cell_of(segment)) {
      *coordinate++ = (static_cast<float>(cell) + unit(random)) * kCellMetres;
    }
    *coordinate++ = (static_cast<float>(class_of(segment)) + unit(random)) * kCellMetres;
    for (int i = 0; i < 3; ++i) {
      *channel++ = static_cast<uint8_t>(make_key(class_of(segment), i) % 224 + random.below(32));
    }
  }
  Array offset = Array::of<double>({3});
  for (double& metres : offset.values<double>()) metres = 100 * static_cast<double>(unit(random));
  level.tensors = {{kPos, pos}, {"rgb", rgb}, {kPosOffset, offset}};
  for (const char* key : {"linearity", "planarity", "scattering", "verticality", "elevation"}) {
    level.tensors[key] = random_halves(segments.size(), 1, random);
  }
  return level;
}

Array centroids(const Array& child_pos, const Link& link) {
  const std::span<const float> children = child_pos.values<float>();
  Array pos = Array::of<float>({link.pointers.size() - 1, 3});
  float* coordinate = pos.values<float>().data();
  for (size_t node = 0; node + 1 < link.pointers.size(); ++node) {
    std::array<double, 3> sums{};
    for (Node i = link.pointers[node]; i < link.pointers[node + 1]; ++i) {
      const size_t child = link.members[i];
      for (size_t axis = 0; axis < 3; ++axis) sums[axis] += children[child * 3 + axis];
    }
    for (const double sum : sums) {
      *coordinate++ = static_cast<float>(sum / (link.pointers[node + 1] - link.pointers[node]));
    }
  }
  return pos;
}

using Edges = std::vector<std::array<Node, 2>>;

Edges join_neighbours(const Floor& floor, size_t segment_count) {
  constexpr std::array<std::array<int, 2>, 7> kSteps = {
      {{1, 0}, {2, 0}, {-1, 1}, {0, 1}, {1, 1}, {2, 1}, {0, 2}}};
  Edges edges;
  for (size_t segment = 0; segment < segment_count; ++segment) {
    const auto [x, y] = floor.cell_of(segment);
    for (const auto& [dx, dy] : kSteps) {
      const size_t other = floor.segment_at(x + dx, y + dy);
      if (other < segment_count)
        edges.push_back({static_cast<Node>(segment), static_cast<Node>(other)});
    }
  }
  return edges;
}

// Each pair once, the smaller node first, and no loops.
void tidy(Edges& edges) {
  for (auto& [source, target] : edges) {
    if (source > target) std::swap(source, target);
  }
  std::erase_if(edges, [](const auto& edge) { return edge[0] == edge[1]; });
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
}

Level make_segments(const Level& below, const Link& link, const Edges& edges, Random& random) {
  Level level{.node_count = link.pointers.size() - 1};
  const Nodes ends(Array::of<Node>({2, edges.size()}));
  for (size_t i = 0; i < edges.size(); ++i) {
    ends[i] = edges[i][0];
    ends[edges.size() + i] = edges[i][1];
  }
  level.containers[kSub] = link.cluster();
  level.tensors[kPos] = centroids(below.tensors.at(kPos), link);
  level.tensors[kEdgeIndex] = ends.array();
  level.tensors["edge_attr"] = random_halves(edges.size(), 7, random);
  level.tensors["normal"] = random_halves(level.node_count, 3, random);
  for (const char* key : {"log_length", "log_surface", "log_volume", "log_size"}) {
    level.tensors[key] = random_halves(level.node_count, 1, random);
  }
  return level;
}

Link group_runs(size_t child_count, size_t parent_count) {
  const Nodes parents(child_count);
  for (size_t child = 0; child < child_count; ++child) {
    parents[child] = static_cast<Node>(child * parent_count / child_count);
  }
  return link_up(parents, parent_count);
}

}  // namespace

void SyntheticTileOptions::validate() const {
  constexpr size_t kMaxPoints = kMaxArrayBytes / (3 * sizeof(float));
  if (node_counts.size() < 2 || node_counts.size() > kMaxLevels || node_counts.back() == 0 ||
      node_counts.front() > kMaxPoints || !std::ranges::is_sorted(node_counts, std::greater<>())) {
    fail(ErrorKind::kInvalidArgument,
         "sample data needs 2 to {} levels of 1 to {} nodes, none larger than the one below",
         kMaxLevels, kMaxPoints);
  }
}

Nag synthetic_tile(const SyntheticTileOptions& options) {
  options.validate();
  const std::vector<size_t>& counts = options.node_counts;
  Random random(make_key(options.seed));
  const Floor floor(counts[1]);
  Link link = scatter_points(counts[0], counts[1], random);
  Nag nag{.levels = {make_points(link.parents, floor, random)}};
  Csr instances = point_instances(link.parents, random);
  Csr classes = by_class(instances);
  Edges edges = join_neighbours(floor, counts[1]);

  for (size_t number = 0; number < counts.size(); ++number) {
    if (number > 1) {
      link = group_runs(counts[number - 1], counts[number]);
      for (auto& edge : edges) edge = {link.parents[edge[0]], link.parents[edge[1]]};
    }
    if (number > 0) {
      tidy(edges);
      nag.levels.back().tensors[kSuperIndex] = link.parents.array();
      nag.levels.push_back(make_segments(nag.levels.back(), link, edges, random));
      classes = merge_instances(classes, link.parents, counts[number]);
      if (options.instances) instances = merge_instances(instances, link.parents, counts[number]);
    }
    nag.levels.back().containers["y"] = as_histogram(classes);
    if (options.instances) nag.levels.back().containers["obj"] = instances;
  }
  return nag;
}

Csr synthetic_cluster(size_t point_count, size_t cluster_count, uint64_t seed) {
  SyntheticTileOptions{.node_counts = {point_count, cluster_count}}.validate();
  Random random(make_key(seed));
  return scatter_points(point_count, cluster_count, random).cluster();
}

}  // namespace sparsefeed::clusters
