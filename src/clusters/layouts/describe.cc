#include "clusters/layouts/describe.h"

#include <algorithm>

#include "clusters/arrays/keys.h"
#include "clusters/arrays/limits.h"
#include "clusters/layouts/csr_layout.h"
#include "clusters/layouts/nag_layout.h"

namespace sparsefeed::clusters {
namespace {

void add_entry(Description::Level& level, const std::string& name, const LazyArray& source) {
  level.arrays.push_back({name, source.dtype(), source.shape()});
}

void add_entries(Description::Level& level, const std::string& prefix, const LazyCsr& csr) {
  add_entry(level, prefix + "pointers", csr.pointers);
  for (size_t i = 0; i < csr.columns.size(); ++i) {
    add_entry(level, prefix + column_name(csr.kind, i), csr.columns[i].values);
  }
  if (csr.sizes) add_entry(level, prefix + "sizes", *csr.sizes);
}

// Unsigned, so that hostile counts wrap and do not overflow.
void add_count(int64_t& sum, uint64_t count) { sum = static_cast<int64_t>(sum + count); }

std::vector<int64_t> count_classes(const LazyLevel& level) {
  std::vector<int64_t> sums;
  if (const auto sparse = level.containers.find("y"); sparse != level.containers.end()) {
    const LazyCsr& source = sparse->second;
    if (source.kind != CsrKind::kHistogram || !is_integer(source.columns[1].values.dtype())) {
      return sums;
    }
    const Csr histogram = source.read();
    const Nodes columns(histogram.columns[0].values);
    const std::vector<int64_t> counts = int64_values(histogram.columns[1].values);
    sums.resize(histogram.width);
    for (size_t i = 0; i < counts.size(); ++i) add_count(sums[columns[i]], counts[i]);
  } else if (const auto dense = level.tensors.find("y"); dense != level.tensors.end()) {
    const LazyArray& source = dense->second;
    if (source.shape().size() != 2 || source.shape()[1] > kMaxHistogramWidth ||
        !is_integer(source.dtype())) {
      return sums;
    }
    sums.resize(source.shape()[1]);
    const Array histogram = source.read();
    // Widening a block at a time keeps the copy small.
    constexpr size_t kBlockRows = 256;
    for (size_t row = 0; row < histogram.rows(); row += kBlockRows) {
      const std::vector<int64_t> counts =
          int64_values(histogram.slice(row, std::min(kBlockRows, histogram.rows() - row)));
      for (size_t i = 0; i < counts.size(); ++i) add_count(sums[i % sums.size()], counts[i]);
    }
  }
  return sums;
}

std::string container_generation(const Group& group) {
  if (group.has("value_0")) return "v3";
  if (group.has("0") || group.has("__sizes__")) return "v2.1";
  if (group.has("obj")) return "v2.0";
  return group.has("points") ? "v1 to v2.1" : "v1 to v3";
}

// Only a level's containers tell a lone v3 level from a v2.1 one.
std::string lone_level_generation(const Group& level) {
  for (const char* folder_name : {"_cluster_", "_instance_data_"}) {
    if (!level.has(folder_name)) continue;
    const Group folder = level.group(folder_name);
    if (!folder.names().empty())
      return folder.group(folder.names()[0]).has("value_0") ? "v3" : "v2.1";
  }
  return "v2.1 to v3";
}

std::string nag_generation(const Group& root, const LazyLevel& lowest) {
  const StoredLevels stored = find_levels(root);
  if (stored.prefix == "level_") return "v3";
  const Group level = stored.open(root, stored.first);
  if (level.has("_not_indexable_")) {
    return stored.prefix.empty() ? lone_level_generation(level) : "v2.1";
  }
  const auto offset = lowest.tensors.find(kPosOffset);
  const bool has_wide_offset =
      offset != lowest.tensors.end() && offset->second.dtype() == DType::kFloat64;
  return level.has("_obj_") || has_wide_offset ? "v2.0" : "v1 to v2.0";
}

Description describe_container(const Group& group) {
  const LazyCsr csr = open_csr(group, std::nullopt);
  Description::Level level{.node_count = csr.group_count()};
  add_entries(level, "", csr);
  return {.kind = std::string(to_string(csr.kind)),
          .generation = container_generation(group),
          .batch_size = csr.sizes ? csr.sizes->rows() : 0,
          .byte_size = csr.byte_size(),
          .levels = {level}};
}

Description describe_nag(const Group& root, ClassCounts class_counts) {
  const LazyNag nag = open_nag(root, {});
  Description result{.kind = find_levels(root).prefix.empty() ? "Data" : "NAG",
                     .generation = nag_generation(root, nag.levels[0]),
                     .byte_size = nag.byte_size()};
  for (const LazyLevel& source : nag.levels) {
    Description::Level level{.number = nag.first_level + static_cast<int>(result.levels.size()),
                             .node_count = source.node_count};
    for (const auto& [key, tensor] : source.tensors) {
      level.keys.push_back(key);
      add_entry(level, key, tensor);
      if (key == kPtr && tensor.rows() > 0) result.batch_size = tensor.rows() - 1;
    }
    for (const auto& [key, container] : source.containers) {
      level.keys.push_back(key);
      add_entries(level, key + "/", container);
    }
    std::ranges::sort(level.keys);
    if (class_counts == ClassCounts::kCount) level.class_counts = count_classes(source);
    result.levels.push_back(std::move(level));
  }
  return result;
}

}  // namespace

Description describe(const FileLocation& file, const std::string& group, ClassCounts class_counts) {
  const Group opened = Group::open(file, group);
  return is_container(opened) ? describe_container(opened) : describe_nag(opened, class_counts);
}

}  // namespace sparsefeed::clusters
