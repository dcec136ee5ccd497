#include "clusters/operations/segments.h"

#include <algorithm>

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {
namespace {

// The points under each node, for each level by its position in the source; empty below level 1.
std::vector<Nodes> count_points_under_nodes(const LazyNag& source) {
  std::vector<Nodes> sizes(source.levels.size());
  size_t level = source.position_of(1);
  sizes[level] = segment_sizes(source);
  for (; level + 1 < sizes.size(); ++level) {
    const Nodes parents = source.parents(level, Nodes::iota(sizes[level].size()));
    sizes[level + 1] = Nodes::filled(source.levels[level + 1].node_count, 0);
    for (size_t node = 0; node < parents.size(); ++node) {
      sizes[level + 1][parents[node]] += sizes[level][node];
    }
  }
  return sizes;
}

}  // namespace

Array read_coordinates(const LazyLevel& level, bool cylinder) {
  if (!level.pos || is_integer(level.pos->dtype()) || level.node_count == 0) {
    fail(ErrorKind::kMismatch,
         "{} cannot be cropped or cut: it needs nodes with a floating-point pos", level.place);
  }
  const Array pos = convert(level.pos->read(), common_type(level.pos->dtype(), DType::kFloat32));
  const size_t stride = pos.shape()[1];
  const size_t axes = std::min<size_t>(stride, cylinder ? 2 : 3);
  Array coordinates = Array::of<double>({3, level.node_count});
  const auto transpose = [&](auto from) {
    for (size_t axis = 0; axis < axes; ++axis) {
      const std::span to = coordinates.row(axis).values<double>();
      for (size_t node = 0; node < to.size(); ++node) to[node] = from[node * stride + axis];
    }
  };
  pos.dtype() == DType::kFloat32 ? transpose(pos.values<float>()) : transpose(pos.values<double>());
  std::ranges::fill(coordinates.values<double>().subspan(axes * level.node_count), 0);
  return coordinates;
}

Nodes segment_sizes(const LazyNag& source) {
  const Nodes pointers(source.children(source.position_of(1)).read_pointers());
  Nodes sizes(pointers.size() - 1);
  std::transform(pointers.begin() + 1, pointers.end(), pointers.begin(), sizes.begin(),
                 std::minus<>());
  return sizes;
}

void add_node_sizes(const LazyNag& source, std::span<const Selection> selections,
                    std::span<Nag> nags) {
  const std::vector<Nodes> sizes = count_points_under_nodes(source);
  for (size_t i = 0; i < nags.size(); ++i) {
    for (size_t level = source.position_of(1); level < sizes.size(); ++level) {
      const Nodes own =
          selections.empty() ? sizes[level] : gather(sizes[level], selections[i].rows(level));
      nags[i].levels[level].tensors[kNodeSize] = own.array();
    }
  }
}

}  // namespace sparsefeed::clusters
