#include "clusters/operations/instances.h"

#include <algorithm>
#include <vector>

#include "clusters/arrays/limits.h"
#include "clusters/arrays/numbers.h"
#include "clusters/hdf5/lazy_array.h"

namespace sparsefeed::clusters {
namespace {

// Small numbers in the same order as the identifiers, which may be any int64.
Nodes rank_objects(const Array& identifiers) {
  const auto [min, max] = extremes_of(identifiers);
  if (min >= 0 && max < static_cast<int64_t>(kMaxRows)) {
    return renumber(Nodes(identifiers)).positions;
  }
  const std::vector<int64_t> values = int64_values(identifiers);
  std::vector<int64_t> sorted = values;
  std::ranges::sort(sorted);
  Nodes ranks(values.size());
  std::ranges::transform(values, ranks.begin(), [&](int64_t value) {
    return static_cast<Node>(std::ranges::lower_bound(sorted, value) - sorted.begin());
  });
  return ranks;
}

}  // namespace

Csr merge_instances(const Csr& instances, const Nodes& parents, size_t parent_count) {
  const Nodes pointers(instances.pointers);
  const Nodes objects = rank_objects(instances.columns[0].values);
  const Nodes item_parents(objects.size());
  for (size_t node = 0; node < parents.size(); ++node) {
    std::fill(item_parents.begin() + pointers[node], item_parents.begin() + pointers[node + 1],
              parents[node]);
  }

  // Two stable counting sorts: by object, then by parent.
  const Nodes by_object = link_up(objects, extremes_of(objects.array()).max + 1).members;
  const Link by_parent = link_up(gather(item_parents, by_object), parent_count);
  const Nodes order = gather(by_object, by_parent.members);

  const std::vector<int64_t> counts = int64_values(instances.columns[1].values);
  const Nodes merged_pointers = Nodes::filled(parent_count + 1, 0);
  Nodes firsts(order.size());
  std::vector<int64_t> sums;
  for (size_t parent = 0; parent < parent_count; ++parent) {
    Node previous = -1;
    for (Node i = by_parent.pointers[parent]; i < by_parent.pointers[parent + 1]; ++i) {
      const Node item = order[i];
      if (objects[item] != previous) {
        previous = objects[item];
        firsts[sums.size()] = item;
        sums.push_back(0);
      }
      // Unsigned, so that hostile counts wrap and do not overflow.
      sums.back() = static_cast<int64_t>(static_cast<uint64_t>(sums.back()) + counts[item]);
    }
    merged_pointers[parent + 1] = static_cast<Node>(sums.size());
  }
  firsts.truncate(sums.size());

  return {.kind = CsrKind::kInstances,
          .pointers = merged_pointers.array(),
          .columns = {{take_rows(instances.columns[0].values, firsts), true},
                      {narrowed(int64_array(sums))},
                      {take_rows(instances.columns[2].values, firsts)}}};
}

}  // namespace sparsefeed::clusters
