#include "clusters/operations/resolve.h"

#include <algorithm>

#include "base/error.h"

namespace sparsefeed::clusters {
namespace {

void check_position(int64_t position, int64_t bound, int64_t count, const std::string& place) {
  if (position < 0) {
    fail(ErrorKind::kInvalidArgument, "{}: index {} is negative; count from the start", place,
         position);
  }
  if (position >= bound) {
    fail(ErrorKind::kInvalidArgument, "{}: index {} is out of range for {} entries", place,
         position, count);
  }
}

Nodes resolve_list(const IndexList& list, int64_t count, Repeats repeats,
                   const std::string& place) {
  Nodes nodes(list.size());
  for (size_t i = 0; i < list.size(); ++i) {
    check_position(list[i], count, count, place);
    nodes[i] = static_cast<Node>(list[i]);
  }
  if (repeats == Repeats::kRefused && !is_strictly_ascending(nodes)) {
    const auto [distinct, positions] = renumber(nodes);
    std::vector<bool> seen(distinct.size());
    for (const Node position : positions) {
      if (seen[position]) {
        fail(ErrorKind::kInvalidArgument,
             "{}: index {} is repeated, which would give its points two parents", place,
             distinct[position]);
      }
      seen[position] = true;
    }
  }
  return nodes;
}

Nodes resolve_slice(const Slice& slice, int64_t count, const std::string& place) {
  if (slice.step == 0) fail(ErrorKind::kInvalidArgument, "{}: a slice's step is 0", place);
  const bool forwards = slice.step > 0;
  if (slice.start) check_position(*slice.start, forwards ? count + 1 : count, count, place);
  if (slice.stop) check_position(*slice.stop, count + 1, count, place);

  const int64_t start = slice.start.value_or(forwards ? 0 : count - 1);
  const int64_t stop = slice.stop.value_or(forwards ? count : -1);
  // A longer step selects the same, and could overflow.
  const int64_t step = std::clamp(slice.step, -count - 1, count + 1);
  Nodes nodes(std::max<int64_t>(0, (stop - start + step - (forwards ? 1 : -1)) / step));
  for (size_t i = 0; i < nodes.size(); ++i) {
    nodes[i] = static_cast<Node>(start + static_cast<int64_t>(i) * step);
  }
  return nodes;
}

Nodes resolve_mask(const Mask& mask, size_t count, const std::string& place) {
  if (mask.keep.size() != count) {
    fail(ErrorKind::kInvalidArgument, "{}: the mask has {} entries and needs {}", place,
         mask.keep.size(), count);
  }
  Nodes nodes(count);
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    nodes[kept] = static_cast<Node>(i);
    kept += mask.keep[i] != 0;
  }
  nodes.truncate(kept);
  return nodes;
}

}  // namespace

Nodes resolve(const Index& index, size_t count, Repeats repeats, const std::string& place) {
  const auto signed_count = static_cast<int64_t>(count);
  if (const auto* list = std::get_if<IndexList>(&index)) {
    return resolve_list(*list, signed_count, repeats, place);
  }
  if (const auto* slice = std::get_if<Slice>(&index)) {
    return resolve_slice(*slice, signed_count, place);
  }
  if (const auto* mask = std::get_if<Mask>(&index)) return resolve_mask(*mask, count, place);
  return Nodes::iota(count);
}

}  // namespace sparsefeed::clusters
