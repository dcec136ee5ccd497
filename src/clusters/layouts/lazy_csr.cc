#include "clusters/layouts/lazy_csr.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "clusters/arrays/limits.h"

namespace sparsefeed::clusters {
namespace {

// From so many items on, copying a group whole beats listing its items.
constexpr size_t kLongRun = 8;
// With fewer than one group in so many, sorting them beats reading all pointers.
constexpr size_t kSparseGroups = 256;
constexpr size_t kBlockGroups = 16384;

[[noreturn]] void fail_decrease(const LazyCsr& source, size_t entry) {
  fail(ErrorKind::kDamaged, "{} decreases at or before entry {}", source.pointers.place(), entry);
}

void check_ends(const LazyCsr& source, Node first, Node last) {
  if (first != 0 || static_cast<size_t>(last) != source.item_count()) {
    fail(ErrorKind::kDamaged, "{} runs from {} to {}, and should run from 0 to the {} items",
         source.pointers.place(), first, last, source.item_count());
  }
}

Nodes as_pointers(const LazyCsr& source, const Array& values) {
  check_range(values, source.item_count() + 1, source.pointers.place());
  return Nodes(values);
}

void check_values(const LazyCsr& source, const Csr& csr) {
  const std::string& place = source.columns[0].values.place();
  if (source.kind == CsrKind::kCluster) {
    check_range(csr.columns[0].values, source.has_dense_members ? source.item_count() : kMaxRows,
                place);
  } else if (source.kind == CsrKind::kHistogram) {
    check_range(csr.columns[0].values, source.width, place);
  }
}

Array read_sizes(const LazyArray& source, size_t group_count) {
  Array sizes = source.read();
  check_range(sizes, group_count + 1, source.place());
  const Nodes counts(sizes);
  const size_t sum = std::accumulate(counts.begin(), counts.end(), size_t{0});
  if (sum != group_count) {
    fail(ErrorKind::kDamaged, "{} adds up to {}, and there are {} groups", source.place(), sum,
         group_count);
  }
  return sizes;
}

void check_ends(const LazyCsr& source) {
  const Nodes entries(2);
  entries[0] = 0;
  entries[1] = static_cast<Node>(source.group_count());
  const Nodes ends = as_pointers(source, source.pointers.take(entries));
  check_ends(source, ends[0], ends[1]);
}

// Names the fault in `bounds` that are known to have one. They say where each group starts and
// ends, in pairs.
[[noreturn]] void fail_bounds(const LazyCsr& source, const Nodes& groups, const Nodes& bounds,
                              bool ascending) {
  as_pointers(source, bounds.array());  // throws if the fault is one of range
  size_t i = 1;
  while (bounds[i] >= bounds[i - 1]) i += ascending ? 1 : 2;
  fail_decrease(source, groups[i / 2] + i % 2);
}

void check_growth(const LazyCsr& source, uint64_t items) {
  if (items <= source.item_count()) return;
  uint64_t item_bytes = sizeof(Node);
  for (const LazyCsr::Column& column : source.columns) item_bytes += column.values.row_bytes();
  if (items > kMaxRepeatedBytes / item_bytes) {
    fail(ErrorKind::kLimit, "{}: the index repeats groups to {} items, past the limit of {} bytes",
         source.place, items, kMaxRepeatedBytes);
  }
}

std::vector<Csr> take_groups(const LazyCsr& source, const Nodes& groups,
                             std::span<const size_t> counts, bool ascending) {
  const Array stored = source.pointers.take_pairs(groups);
  // What needs no conversion is checked as it is measured.
  const Nodes bounds =
      stored.dtype() == DType::kInt32 ? Nodes(stored) : as_pointers(source, stored);
  check_ends(source);
  std::vector<Csr> parts;
  std::vector<size_t> starts = {0};  // of each part's items
  std::span<const Node> rest = bounds;
  for (const size_t count : counts) {
    const std::optional<Runs> runs = measure_runs(rest.first(2 * count), source.item_count());
    if (!runs) fail_bounds(source, groups, bounds, ascending);
    rest = rest.subspan(2 * count);
    parts.push_back(
        {.kind = source.kind, .pointers = runs->pointers.array(), .width = source.width});
    starts.push_back(starts.back() + runs->total);
  }
  // In ascending groups the gaps are checked too, so that they cannot overlap.
  if (ascending && !is_ascending(bounds)) fail_bounds(source, groups, bounds, ascending);
  for (size_t i = 0; i < parts.size(); ++i) check_growth(source, starts[i + 1] - starts[i]);

  const size_t total = starts.back();
  const bool are_long = total >= kLongRun * groups.size();
  const Nodes items = are_long ? Nodes() : rows_of_runs(bounds, total);
  for (const auto& [values, is_index] : source.columns) {
    const Array all = are_long ? values.take_runs(bounds, total) : values.take(items);
    for (size_t i = 0; i < parts.size(); ++i)
      parts[i].columns.push_back({all.slice(starts[i], starts[i + 1] - starts[i]), is_index});
  }
  for (const Csr& part : parts) check_values(source, part);
  return parts;
}

// Whether groups can be taken as they come. Otherwise they go in file order, where it shows if two
// of them overlap.
bool takes_any_order(const LazyCsr& source, size_t groups) {
  if (!source.pointers.takes_any_order() || !source.columns[0].values.takes_any_order())
    return false;
  if (*source.is_in_order) return true;
  if (groups < source.group_count() / kSparseGroups) return false;
  for (size_t first = 0; first < source.group_count(); first += kBlockGroups) {
    const Array block =
        source.pointers.read(first, std::min(kBlockGroups, source.group_count() - first) + 1);
    const auto [min, max] = extremes_of(block);
    if (min < 0 || std::cmp_greater(max, source.item_count()) || !is_ascending(Nodes(block)))
      return false;
  }
  return *source.is_in_order = true;
}

size_t columns_needed(CsrKind kind, size_t present) {
  if (kind == CsrKind::kCluster) return 1;
  if (kind == CsrKind::kHistogram) return 2;
  return kind == CsrKind::kInstances ? 3 : std::max<size_t>(present, 1);
}

}  // namespace

uint64_t LazyCsr::byte_size() const {
  uint64_t bytes = pointers.byte_size() + (sizes ? sizes->byte_size() : 0);
  for (const Column& column : columns) bytes += column.values.byte_size();
  return bytes;
}

void LazyCsr::check_shapes() const {
  pointers.require_integers(1);
  if (pointers.rows() == 0) fail(ErrorKind::kDamaged, "{} is empty", pointers.place());
  if (sizes) sizes->require_integers(1);
  if (const size_t needed = columns_needed(kind, columns.size()); columns.size() != needed) {
    fail(ErrorKind::kMismatch, "{} has {} columns, and a {} has {}", place, columns.size(),
         to_string(kind), needed);
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    const LazyArray& values = columns[i].values;
    const bool may_be_any = kind == CsrKind::kGeneric || (kind == CsrKind::kHistogram && i == 1);
    if (!may_be_any) values.require_integers(1);
    if (columns[i].is_index) values.require_integers(values.shape().size());
    if (values.shape().empty() || values.rows() != item_count() ||
        (kind == CsrKind::kHistogram && values.shape().size() != 1)) {
      fail(ErrorKind::kDamaged, "{} is {}, and should have one row for each of {} items",
           values.place(), type_and_shape(values.dtype(), values.shape()), item_count());
    }
  }
  if (std::max(group_count(), item_count()) > kMaxRows) {
    fail(ErrorKind::kLimit, "{} has more than {} groups or items", place, kMaxRows);
  }
}

Array LazyCsr::read_pointers() const {
  Array stored = pointers.read();
  const Nodes values = as_pointers(*this, stored);
  const Node* unsorted = std::is_sorted_until(values.begin(), values.end());
  if (unsorted != values.end()) fail_decrease(*this, unsorted - values.begin());
  check_ends(*this, values[0], values[group_count()]);
  return stored;
}

Csr LazyCsr::read() const {
  Csr csr{.kind = kind, .pointers = read_pointers(), .width = width};
  for (const auto& [values, is_index] : columns) csr.columns.push_back({values.read(), is_index});
  if (sizes) csr.sizes = read_sizes(*sizes, group_count());
  check_values(*this, csr);
  return csr;
}

Csr LazyCsr::take(const Nodes& groups) const {
  return std::move(take(groups, std::array{groups.size()}).front());
}

std::vector<Csr> LazyCsr::take(const Nodes& groups, std::span<const size_t> counts) const {
  const bool ascending = is_strictly_ascending(groups);
  if (ascending || takes_any_order(*this, groups.size()))
    return take_groups(*this, groups, counts, ascending);
  // Putting the groups in file order is cheaper than putting their items in it.
  const auto [distinct, positions] = renumber(groups);
  return take_groups(as_lazy(take(distinct), place), positions, counts, false);
}

LazyCsr as_lazy(const Csr& csr, const std::string& place) {
  LazyCsr source{.kind = csr.kind,
                 .place = place,
                 .pointers = LazyArray(csr.pointers, place + "/pointers"),
                 .width = csr.width};
  const bool has_names = csr.columns.size() == columns_needed(csr.kind, csr.columns.size());
  for (const auto& [values, is_index] : csr.columns) {
    const std::string name =
        column_name(has_names ? csr.kind : CsrKind::kGeneric, source.columns.size());
    source.columns.push_back({LazyArray(values, fmt::format("{}/{}", place, name)), is_index});
  }
  if (csr.sizes) source.sizes = LazyArray(*csr.sizes, place + "/sizes");
  source.check_shapes();
  return source;
}

}  // namespace sparsefeed::clusters
