#include "clusters/layouts/tuples.h"

#include "clusters/arrays/keys.h"
#include "clusters/arrays/limits.h"
#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {

bool has_shape_of_tuples(const LazyArray& tensor) {
  return is_integer(tensor.dtype()) && tensor.shape().size() == 2 && tensor.rows() <= kMaxCorners;
}

bool holds_tuples(const LazyLevel& level, const std::string& key, const LazyArray& tensor) {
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

std::string tuples_of(const LazyLevel& level, const std::string& key, const LazyArray& tensor) {
  for (const std::string& owner : possible_tuples_of(key)) {
    const auto found = level.tensors.find(owner);
    if (found != level.tensors.end() && holds_tuples(level, owner, found->second) &&
        found->second.shape()[1] == tensor.rows()) {
      return owner;
    }
  }
  return "";
}

}  // namespace sparsefeed::clusters
