#include "clusters/internal/tuples.h"

#include <algorithm>

#include "base/error.h"
#include "clusters/internal/keys.h"
#include "clusters/internal/numbers.h"
#include "clusters/limits.h"

namespace sparsefeed::clusters {
namespace {

bool has_shape_of_tuples(const Source& tensor) {
  return is_integer(tensor.dtype()) && tensor.shape().size() == 2 && tensor.rows() <= kMaxCorners;
}

}  // namespace

bool holds_tuples(const LevelSource& level, const std::string& key, const Source& tensor) {
  if (last_part(key) == kFace) return tensor.shape().size() == 2;
  if (key == kEdgeIndex || key == kNeighborIndex || !has_shape_of_tuples(tensor)) return false;
  return names_tuples_plainly(key) || (key.find("index") != std::string::npos &&
                                       last_part(key) == key && tensor.rows() != level.node_count);
}

std::vector<std::string> possible_tuples_of(const std::string& key) {
  std::vector<std::string> owners;
  if (const std::string_view name = last_part(key); name.starts_with("face_"))
    owners.push_back(key.substr(0, key.size() - name.size()) + kFace);
  for (size_t end = key.find('_'); end != std::string::npos; end = key.find('_', end + 1)) {
    std::string owner = key.substr(0, end) + "_index";
    if (owner != key && owner != kEdgeIndex && owner != kSuperIndex && owner != kNeighborIndex)
      owners.push_back(std::move(owner));
  }
  return owners;
}

std::string tuples_of(const LevelSource& level, const std::string& key, const Source& tensor) {
  for (const std::string& owner : possible_tuples_of(key)) {
    const auto found = level.tensors.find(owner);
    if (found != level.tensors.end() && holds_tuples(level, owner, found->second) &&
        found->second.shape()[1] == tensor.rows()) {
      return owner;
    }
  }
  return "";
}

void extract_tuples(const LevelSource& level, const std::string& key, const Nodes& nodes,
                    Level& out) {
  const Source& source = level.tensors.at(key);
  if (!has_shape_of_tuples(source)) {
    fail(ErrorKind::kMismatch,
         "{} is {}, and a selection needs integers with a column for each face; transpose it, or "
         "leave it out of the keys",
         source.place(), type_and_shape(source.dtype(), source.shape()));
  }
  const Array stored = source.read();
  if (const auto [least, most] = extremes_of(stored);
      least < 0 || most >= static_cast<int64_t>(level.node_count)) {
    fail(ErrorKind::kMismatch,
         "{} holds {}, and by its name should hold numbers of the level's {} nodes, which a "
         "selection changes; leave it out of the keys, or rename it",
         source.place(), least < 0 ? least : most, level.node_count);
  }
  const Nodes numbers = Nodes::filled(level.node_count, -1);
  for (size_t i = 0; i < nodes.size(); ++i) numbers[nodes[i]] = static_cast<Node>(i);
  const Nodes corners = gather(numbers, Nodes(stored));

  const size_t width = source.rows();
  const size_t count = source.shape()[1];
  Nodes kept(count);
  size_t size = 0;
  for (size_t tuple = 0; tuple < count; ++tuple) {
    Node missing = 0;
    for (size_t corner = 0; corner < width; ++corner) missing |= corners[corner * count + tuple];
    kept[size] = static_cast<Node>(tuple);
    size += missing >= 0 ? 1 : 0;
  }
  kept.truncate(size);

  const Nodes result(Array::of<Node>({width, size}));
  for (size_t corner = 0; corner < width; ++corner) {
    for (size_t i = 0; i < size; ++i) result[corner * size + i] = corners[corner * count + kept[i]];
  }
  if (!level.unwanted.contains(key)) out.tensors[key] = result.array();
  for (const auto& [other, tensor] : level.tensors) {
    if (level.role_of(other, tensor) == Role::kPerTuple && tuples_of(level, other, tensor) == key)
      out.tensors[other] = tensor.take(kept);
  }
}

}  // namespace sparsefeed::clusters
