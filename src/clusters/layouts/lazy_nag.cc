#include "clusters/layouts/lazy_nag.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/limits.h"
#include "clusters/layouts/tuples.h"

namespace sparsefeed::clusters {
namespace {

// Other keys are per node if their length says so. With these, another length is damage.
constexpr auto kAlwaysPerNode = std::to_array<std::string_view>(
    {"rgb", "hsv", "intensity", "linearity", "planarity", "scattering", "verticality", "elevation",
     "normal", "log_length", "log_surface", "log_volume", "log_size"});

void check_rows(const LazyArray& tensor, size_t rows, std::string_view things) {
  if (tensor.shape().empty() || tensor.rows() != rows) {
    fail(ErrorKind::kDamaged, "{} is {}, and should have one row for each of {} {}", tensor.place(),
         type_and_shape(tensor.dtype(), tensor.shape()), rows, things);
  }
}

void check_groups(const LazyCsr& container, size_t node_count) {
  if (container.group_count() != node_count) {
    fail(ErrorKind::kDamaged, "{} has {} groups, and the level has {} nodes", container.place,
         container.group_count(), node_count);
  }
}

void check_level_shapes(const LazyLevel& level) {
  if (level.pos) {
    check_rows(*level.pos, level.node_count, "nodes");
    if (level.pos->shape().size() != 2) {
      fail(ErrorKind::kDamaged, "{} should have 2 dimensions", level.pos->place());
    }
  }
  if (level.super_index) {
    level.super_index->require_integers(1);
    check_rows(*level.super_index, level.node_count, "nodes");
  }
  if (level.edges) {
    level.edges->require_integers(2);
    check_rows(*level.edges, 2, "ends of an edge");
  }
  if (level.sub) check_groups(*level.sub, level.node_count);
  for (const auto& [key, container] : level.containers) check_groups(container, level.node_count);
  for (const auto& [key, tensor] : level.tensors) {
    if (key == "edge_attr" && level.edges) {
      check_rows(tensor, level.edge_count(), "edges");
    } else if (std::ranges::count(kAlwaysPerNode, key) != 0 ||
               (key == "y" && tensor.shape().size() == 2)) {
      check_rows(tensor, level.node_count, "nodes");
    }
  }
}

size_t parent_bound(const LazyNag& source, size_t level) {
  return level + 1 < source.levels.size() ? source.levels[level + 1].node_count : kMaxRows;
}

Level read_level(const LazyNag& nag, size_t position) {
  const LazyLevel& source = nag.levels[position];
  Level level{.node_count = source.node_count};
  for (const auto& [key, tensor] : source.tensors) {
    if (source.unwanted.contains(key)) continue;
    const bool is_moved = source.stored_at && source.role_of(key, tensor) == Role::kPerNode;
    const Array& array = level.tensors[key] =
        is_moved ? tensor.take(*source.stored_at) : tensor.read();
    if (key == kSuperIndex) check_range(array, parent_bound(nag, position), tensor.place());
    if (key == kEdgeIndex) check_range(array, source.node_count, tensor.place());
  }
  for (const auto& [key, container] : source.containers) {
    Csr& csr = level.containers[key] = container.read();
    if (source.stored_at && !source.is_link(key)) {
      std::optional<Array> sizes = csr.sizes;
      csr = container.take(*source.stored_at);
      csr.sizes = std::move(sizes);
    }
  }
  for (const auto& [key, slices] : source.slices) level.slices[key] = slices.read();
  for (const auto& [key, shifts] : source.increments) level.increments[key] = shifts.read();
  return level;
}

void check_link(const Level& lower, const Level& upper, const LazyCsr& source) {
  const Nodes parents = parents_of(upper.containers.at(kSub), source.columns[0].values.place());
  const auto stored = lower.tensors.find(kSuperIndex);
  if (stored != lower.tensors.end() && !std::ranges::equal(parents, Nodes(stored->second))) {
    fail(ErrorKind::kDamaged, "{} disagrees with the super_index of the level below", source.place);
  }
}

[[noreturn]] void fail_unlinked(const LazyLevel& upper) {
  fail(ErrorKind::kMismatch, "{} has no sub, and the level below has no super_index", upper.place);
}

}  // namespace

bool LazyLevel::is_link(const std::string& container_key) const {
  return sub && container_key == kSub;
}

Role LazyLevel::role_of(const std::string& key, const LazyArray& tensor) const {
  if (key == kSuperIndex || key == kEdgeIndex || key == kSubId) return Role::kStructure;
  if (last_part(key) == kNeighborIndex || last_part(key) == "neighbor_distance" || key == kPtr)
    return Role::kStale;
  if (holds_tuples(*this, key, tensor)) return Role::kTuples;
  if (key == kPosOffset || tensor.shape().empty()) return Role::kWhole;
  if (is_edge_key(key) && edges && tensor.rows() == edge_count()) return Role::kPerEdge;
  if (!tuples_of(*this, key, tensor).empty()) return Role::kPerTuple;
  return tensor.rows() == node_count ? Role::kPerNode : Role::kWhole;
}

size_t LazyNag::position_of(int level_number) const {
  if (level_number < first_level || level_number > last_level()) {
    fail(ErrorKind::kInvalidArgument, "{}: level {} is not among the loaded levels, {} to {}", name,
         level_number, first_level, last_level());
  }
  return level_number - first_level;
}

uint64_t LazyNag::byte_size() const {
  uint64_t bytes = 0;
  for (const LazyLevel& level : levels) {
    for (const auto* arrays : {&level.tensors, &level.slices, &level.increments}) {
      for (const auto& [key, array] : *arrays) bytes += array.byte_size();
    }
    for (const auto& [key, container] : level.containers) bytes += container.byte_size();
  }
  return bytes;
}

void LazyNag::for_each_array(const std::function<void(LazyArray&)>& visit) {
  const auto visit_container = [&](LazyCsr& container) {
    visit(container.pointers);
    for (LazyCsr::Column& column : container.columns) visit(column.values);
    if (container.sizes) visit(*container.sizes);
  };
  for (LazyLevel& level : levels) {
    for (auto* arrays : {&level.tensors, &level.slices, &level.increments}) {
      for (auto& [key, array] : *arrays) visit(array);
    }
    for (auto& [key, container] : level.containers) visit_container(container);
    for (auto* array : {&level.pos, &level.super_index, &level.edges}) {
      if (*array) visit(**array);
    }
    if (level.sub) visit_container(*level.sub);
  }
}

void LazyNag::check_shapes() const {
  for (size_t i = 0; i < levels.size(); ++i) {
    check_level_shapes(levels[i]);
    const std::optional<LazyCsr>& sub = levels[i].sub;
    if (i > 0 && sub && sub->item_count() != levels[i - 1].node_count) {
      fail(ErrorKind::kDamaged, "{} has {} members, and the level below has {} nodes", sub->place,
           sub->item_count(), levels[i - 1].node_count);
    }
  }
}

Nag LazyNag::read() const {
  Nag nag{.first_level = first_level};
  for (size_t i = 0; i < levels.size(); ++i) {
    nag.levels.push_back(read_level(*this, i));
    if (i > 0 && levels[i].sub && levels[i].containers.contains(kSub)) {
      check_link(nag.levels[i - 1], nag.levels[i], *levels[i].sub);
    }
  }
  return nag;
}

Nodes LazyNag::parents(size_t level, const Nodes& nodes) const {
  if (const std::optional<LazyArray>& super_index = levels[level].super_index) {
    const Array stored = super_index->take(nodes);
    check_range(stored, parent_bound(*this, level), super_index->place());
    return Nodes(stored);
  }
  const LazyLevel& upper = levels[level + 1];
  if (!upper.sub) fail_unlinked(upper);
  return gather(parents_of(upper.sub->read(), upper.sub->columns[0].values.place()), nodes);
}

LazyCsr LazyNag::children(size_t level) const {
  const LazyLevel& upper = levels[level];
  if (upper.sub) return *upper.sub;
  if (level == 0 || !levels[level - 1].super_index) fail_unlinked(upper);
  const Nodes all = Nodes::iota(levels[level - 1].node_count);
  return as_lazy(link_up(parents(level - 1, all), upper.node_count).cluster(), upper.place);
}

LazyNag as_lazy(const Nag& nag) {
  if (nag.levels.empty()) fail(ErrorKind::kInvalidArgument, "a NAG needs at least one level");
  LazyNag source{.name = "NAG", .first_level = nag.first_level};
  for (const Level& level : nag.levels) {
    LazyLevel& out = source.levels.emplace_back();
    out.place = fmt::format("NAG: level {}", source.last_level());
    out.node_count = level.node_count;
    const auto wrap = [&](const std::map<std::string, Array>& arrays) {
      std::map<std::string, LazyArray> sources;
      for (const auto& [key, array] : arrays) {
        sources.emplace(key, LazyArray(array, out.place + "/" + key));
      }
      return sources;
    };
    out.tensors = wrap(level.tensors);
    out.slices = wrap(level.slices);
    out.increments = wrap(level.increments);
    for (const auto& [key, tensor] : out.tensors) {
      if (key == kPos) out.pos = tensor;
      if (key == kSuperIndex) out.super_index = tensor;
      if (key == kEdgeIndex) out.edges = tensor;
    }
    for (const auto& [key, csr] : level.containers) {
      LazyCsr container = as_lazy(csr, out.place + "/" + key);
      if (key == kSub && csr.kind == CsrKind::kCluster) {
        container.has_dense_members = true;
        out.sub = container;
      }
      out.containers.emplace(key, std::move(container));
    }
  }
  source.check_shapes();
  return source;
}

}  // namespace sparsefeed::clusters
