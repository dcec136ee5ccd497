#include "clusters/operations/batch.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.h"
#include "clusters/arrays/join.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/nodes.h"

namespace sparsefeed::clusters {
namespace {

bool is_alike(const Csr& first, const Csr& second) {
  return first.kind == second.kind && first.width == second.width &&
         std::ranges::equal(first.columns, second.columns, {}, &Csr::Column::is_index,
                            &Csr::Column::is_index);
}

std::string summary(const Csr& csr) {
  const size_t columns = csr.kind == CsrKind::kHistogram ? csr.width : csr.columns.size();
  return fmt::format("a {} of {} columns", to_string(csr.kind), columns);
}

Csr batch_containers(std::span<const Csr> elements, const std::string& key) {
  const Csr& first = elements.front();
  std::vector<int64_t> sizes;
  for (const Csr& element : elements) {
    if (!is_alike(first, element)) {
      fail(ErrorKind::kMismatch, "cannot batch {}: element 0 is {}, and element {} is {}",
           quote(key), summary(first), sizes.size(), summary(element));
    }
    sizes.push_back(static_cast<int64_t>(element.group_count()));
  }

  Csr result{.kind = first.kind, .width = first.width};
  for (size_t column = 0; column < first.columns.size(); ++column) {
    std::vector<Array> parts;
    for (const Csr& element : elements) parts.push_back(element.columns[column].values);
    const std::string name = key + "/" + column_name(first.kind, column);
    const bool is_index = first.columns[column].is_index;
    const JoinRule rule = is_index ? past_largest(parts, name) : JoinRule();
    result.columns.push_back({join(parts, rule, name), is_index});
  }

  result.pointers = Nodes(std::accumulate(sizes.begin(), sizes.end(), int64_t{1})).array();
  size_t groups = 0;
  int64_t items = 0;
  for (const Csr& element : elements) {
    // An element's first pointer lands on the last of the element before, and equals it.
    copy_shifted(element.pointers, items, result.pointers, groups);
    groups += element.group_count();
    items += static_cast<int64_t>(element.columns[0].values.rows());
  }
  // A histogram stands for a dense tensor, which has no such record.
  if (first.kind != CsrKind::kHistogram) result.sizes = int64_array(sizes);
  return result;
}

using Levels = std::vector<const Level*>;

[[noreturn]] void fail_missing(const std::string& key, int level, size_t element) {
  fail(ErrorKind::kMismatch,
       "cannot batch: element {} lacks {} at level {}, or stores it another way; "
       "load only the keys that all files share",
       element, quote(key), level);
}

JoinRule rule_for(const std::string& key, std::span<const Array> parts,
                  const std::vector<int64_t>& ptr) {
  const auto mentions = [&](const char* word) { return key.find(word) != std::string::npos; };
  const std::vector<int64_t> nodes_before(ptr.begin(), ptr.end() - 1);
  const bool is_in_subgroup = mentions("/");
  if (!is_in_subgroup && (mentions(kSuperIndex) || mentions(kBatch)))
    return past_largest(parts, key);
  if (last_part(key) == kNeighborIndex) return {.shifts = nodes_before, .keeps_negatives = true};
  if (names_tuples_plainly(key) || (!is_in_subgroup && mentions("index")))
    return {.shifts = nodes_before, .along_last_axis = true};
  return {};
}

void batch_tensors(const Levels& levels, int number, const std::vector<int64_t>& ptr, Level& out) {
  std::set<std::string> keys;
  for (const Level* level : levels) {
    for (const auto& [key, tensor] : level->tensors) keys.insert(key);
  }
  for (const std::string& key : keys) {
    // An element that is itself a batch counts as one.
    if (key == kBatch || key == kPtr) continue;
    std::vector<Array> parts;
    for (const Level* level : levels) {
      const auto found = level->tensors.find(key);
      const auto edges = level->tensors.find(kEdgeIndex);
      if (found != level->tensors.end()) {
        parts.push_back(found->second);
      } else if (is_edge_key(key) &&
                 (edges == level->tensors.end() || edges->second.element_count() == 0)) {
        parts.emplace_back();
      } else {
        fail_missing(key, number, parts.size());
      }
    }
    JoinRule rule = rule_for(key, parts, ptr);
    out.tensors[key] = join(parts, rule, key);
    out.slices[key] = int64_array(join_boundaries(parts, rule));
    rule.shifts.resize(levels.size());
    out.increments[key] = int64_array(rule.shifts);
  }
}

void batch_level_containers(const Levels& levels, int number, const std::vector<int64_t>& ptr,
                            Level& out) {
  for (const Level* owner : levels) {
    for (const auto& [key, container] : owner->containers) {
      if (out.containers.contains(key)) continue;
      std::vector<Csr> parts;
      for (const Level* level : levels) {
        if (!level->containers.contains(key)) fail_missing(key, number, parts.size());
        parts.push_back(level->containers.at(key));
      }
      out.containers[key] = batch_containers(parts, key);
      if (container.kind == CsrKind::kHistogram) {
        out.slices[key] = int64_array(ptr);
        out.increments[key] = int64_array(std::vector<int64_t>(levels.size()));
      } else {
        out.slices[key] = convert(Nodes::iota(ptr.size()).array(), DType::kInt64);
      }
    }
  }
}

Array element_of_each_node(const std::vector<int64_t>& ptr) {
  const auto last = static_cast<int64_t>(ptr.size()) - 2;
  Array elements(narrowest_type({0, last}), {static_cast<size_t>(ptr.back())});
  for (int64_t i = 0; i <= last; ++i) {
    Array zeros = Array::of<uint8_t>({static_cast<size_t>(ptr[i + 1] - ptr[i])});
    std::ranges::fill(zeros.bytes(), uint8_t{0});
    copy_shifted(zeros, i, elements, ptr[i]);
  }
  return elements;
}

Level batch_level(const Levels& levels, int number) {
  std::vector<int64_t> ptr = {0};
  for (const Level* level : levels) {
    ptr.push_back(ptr.back() + static_cast<int64_t>(level->node_count));
  }
  Level out{.node_count = static_cast<size_t>(ptr.back())};
  batch_tensors(levels, number, ptr, out);
  batch_level_containers(levels, number, ptr, out);
  out.tensors[kBatch] = element_of_each_node(ptr);
  out.tensors[kPtr] = int64_array(ptr);
  return out;
}

[[noreturn]] void fail_no_elements() {
  fail(ErrorKind::kInvalidArgument, "a batch needs at least one element");
}

}  // namespace

Csr batch(std::span<const Csr> elements) {
  if (elements.empty()) fail_no_elements();
  return batch_containers(elements, std::string(to_string(elements.front().kind)));
}

ClusterSelection batch(std::span<const ClusterSelection> elements) {
  std::vector<Csr> clusters;
  std::vector<Array> points;
  std::vector<Array> parents;
  JoinRule parent_rule;
  int64_t groups = 0;
  for (const auto& [cluster, update] : elements) {
    clusters.push_back(cluster);
    if (!update) continue;
    points.push_back(update->idx_sub ? *update->idx_sub
                                     : Nodes::iota(update->sub_super.rows()).array());
    parents.push_back(update->sub_super);
    parent_rule.shifts.push_back(groups);
    groups += static_cast<int64_t>(cluster.group_count());
  }
  ClusterSelection result{.cluster = batch(clusters)};
  if (points.size() == elements.size()) {
    result.update = {join(points, {}, "idx_sub"), join(parents, parent_rule, "sub_super")};
  }
  return result;
}

Nag batch(std::span<const Nag> elements) {
  if (elements.empty()) fail_no_elements();
  const Nag& first = elements.front();
  for (const Nag& element : elements) {
    if (element.first_level != first.first_level || element.levels.size() != first.levels.size()) {
      fail(ErrorKind::kMismatch,
           "cannot batch {} levels from level {} with {} levels from level {}; set low and high",
           first.levels.size(), first.first_level, element.levels.size(), element.first_level);
    }
  }
  Nag result{.first_level = first.first_level};
  for (size_t i = 0; i < first.levels.size(); ++i) {
    Levels levels;
    for (const Nag& element : elements) levels.push_back(&element.levels[i]);
    result.levels.push_back(batch_level(levels, first.first_level + static_cast<int>(i)));
  }
  return result;
}

}  // namespace sparsefeed::clusters
