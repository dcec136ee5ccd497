#include "clusters/layouts/csr_layout.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/limits.h"
#include "clusters/layouts/foreign.h"

namespace sparsefeed::clusters {
namespace {

using Names = std::vector<std::string>;

bool is_numbered(const std::string& name, const std::string& prefix) {
  return name.size() > prefix.size() && name.starts_with(prefix) &&
         name.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
}

// A gap in the numbers shows up later, as a missing dataset.
Names numbered_columns(const Group& group, const std::string& prefix) {
  Names columns;
  for (const std::string& name : group.names()) {
    if (is_numbered(name, prefix)) columns.push_back(prefix + std::to_string(columns.size()));
  }
  return columns;
}

Names column_datasets(const Group& group, std::optional<CsrKind> kind) {
  if (group.has("points")) return {"points"};
  if (group.has("columns") || group.has("shape")) return {"columns", "values"};
  if (group.has("obj")) return {"obj", "count", "y"};
  for (const char* prefix : {"value_", ""}) {
    if (Names names = numbered_columns(group, prefix); !names.empty()) return names;
  }
  return {kind == CsrKind::kCluster && !group.has("is_index_value") ? "points" : "value_0"};
}

std::optional<CsrKind> kind_from_path(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path().filename();
  if (parent == "_cluster_") return CsrKind::kCluster;
  if (parent == "_instance_data_" || parent == "_obj_") return CsrKind::kInstances;
  return std::nullopt;
}

CsrKind kind_from_names(const Group& group, const LazyCsr& source) {
  if (group.has("points")) return CsrKind::kCluster;
  if (group.has("columns")) return CsrKind::kHistogram;
  if (source.columns.size() == 3 && !group.has("is_index_value")) return CsrKind::kInstances;
  const auto& [values, is_index] = source.columns[0];
  const bool looks_like_members = source.columns.size() == 1 && is_index &&
                                  values.shape().size() == 1 && group.has("value_0") &&
                                  group.path().find("/_csr_/") == std::string::npos;
  return looks_like_members ? CsrKind::kCluster : CsrKind::kGeneric;
}

std::vector<int64_t> read_integers(const LazyArray& source, size_t count) {
  source.require_integers(1);
  if (source.rows() != count) {
    fail(ErrorKind::kDamaged, "{} has {} entries, and should have {}", source.place(),
         source.rows(), count);
  }
  return int64_values(source.read());
}

void apply_histogram_shape(const Group& group, LazyCsr& source) {
  const LazyArray shape = group.dataset("shape");
  const std::vector<int64_t> extents = read_integers(shape, 2);
  const auto rows = static_cast<size_t>(extents[0]);
  source.width = static_cast<size_t>(extents[1]);
  if (rows > kMaxRows || source.width > kMaxHistogramWidth) {
    fail(ErrorKind::kLimit, "{} says {} x {}, and the limit is {} x {}", shape.place(), extents[0],
         extents[1], kMaxRows, kMaxHistogramWidth);
  }
  if (source.group_count() > rows) {
    fail(ErrorKind::kDamaged, "{} says {} rows, and the pointers describe {}", shape.place(), rows,
         source.group_count());
  }
  if (source.group_count() == rows) return;

  // Superpoint Transformer writes no pointers for empty rows at the end.
  group.claim(rows * sizeof(Node));
  const Nodes padded = Nodes::filled(rows + 1, static_cast<Node>(source.item_count()));
  std::ranges::copy(Nodes(source.read_pointers()), padded.begin());
  source.pointers = LazyArray(padded.array(), source.pointers.place());
}

}  // namespace

bool is_container(const Group& group) {
  return (group.has("pointers") || group.has("value_0") || group.has("points")) && !group.has(kPos);
}

LazyCsr open_csr(const Group& group, std::optional<CsrKind> kind) {
  if (group.has("level_1") || group.has("partition_1")) {
    fail(ErrorKind::kMismatch, "{} is a NAG; name a group in it, such as {}_1/_cluster_/sub",
         group.place(), group.has("level_1") ? "level" : "partition");
  }
  refuse_foreign_container(group);
  if (!kind) kind = kind_from_path(group.path());

  LazyCsr source{.place = group.place(), .pointers = group.dataset("pointers")};
  for (const std::string& name : column_datasets(group, kind)) {
    source.columns.push_back({group.dataset(name)});
  }
  if (group.has("__sizes__")) source.sizes = group.dataset("__sizes__");
  const bool has_flags = group.has("is_index_value");
  if (has_flags) {
    const auto flags = read_integers(group.dataset("is_index_value"), source.columns.size());
    for (size_t i = 0; i < flags.size(); ++i) source.columns[i].is_index = flags[i] != 0;
  }

  const CsrKind apparent = kind_from_names(group, source);
  source.kind = kind.value_or(apparent);
  source.has_dense_members = source.kind == CsrKind::kCluster;
  const auto implies_index = [](CsrKind of) {
    return of == CsrKind::kCluster || of == CsrKind::kInstances;
  };
  if (implies_index(source.kind) || implies_index(apparent)) source.columns[0].is_index = true;
  source.check_shapes();
  if (source.kind == CsrKind::kHistogram) apply_histogram_shape(group, source);
  return source;
}

}  // namespace sparsefeed::clusters
