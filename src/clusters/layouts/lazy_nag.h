#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "clusters/arrays/nag.h"
#include "clusters/layouts/lazy_csr.h"

namespace sparsefeed::clusters {

// What a selection does with a tensor.
enum class Role {
  kPerNode,
  kPerEdge,
  kTuples,  // of nodes, such as faces
  kPerTuple,
  kStructure,  // super_index, edge_index and sub_id, which it renumbers or rebuilds
  kWhole,      // copied
  kStale,      // dropped, since it would be wrong
};

// A Level whose arrays may still be in their file.
struct LazyLevel {
  std::string place;
  size_t node_count = 0;
  // What the key filter lets through.
  std::map<std::string, LazyArray> tensors;
  std::map<std::string, LazyCsr> containers;
  std::map<std::string, LazyArray> slices;
  std::map<std::string, LazyArray> increments;
  // What selections and crops need, whatever the filter says.
  std::optional<LazyArray> pos;
  std::optional<LazyArray> super_index;
  std::optional<LazyCsr> sub;
  std::optional<LazyArray> edges;
  std::vector<std::string> left_out;  // keys that nobody named, and that hold no numbers
  std::set<std::string> unwanted;     // in `tensors` only for the keys that follow their tuples
  // Set by preload(): where each node is in the per-node tensors and the containers, links apart.
  std::optional<Nodes> stored_at;
  // Where each node's edges start, and the last one's end. Null until they have been looked at, and
  // empty unless they are listed by source. Copies share it.
  using EdgeStarts = std::atomic<std::shared_ptr<const Nodes>>;
  std::shared_ptr<EdgeStarts> edge_starts = std::make_shared<EdgeStarts>();

  bool is_link(const std::string& container_key) const;
  size_t edge_count() const { return edges->shape()[1]; }
  Role role_of(const std::string& key, const LazyArray& tensor) const;
};

// A Nag whose arrays may still be in their file. Levels are counted by position in `levels`.
struct LazyNag {
  std::string name;
  int first_level = 0;
  std::vector<LazyLevel> levels;

  int last_level() const { return first_level + static_cast<int>(levels.size()) - 1; }
  // The index in `levels` of the level with that number. Throws if it was not loaded.
  size_t position_of(int level_number) const;
  uint64_t byte_size() const;
  // Visits every array, also those that the key filter keeps out.
  void for_each_array(const std::function<void(LazyArray&)>& visit);

  // Throws unless types and shapes fit their keys and each other. The rest relies on it.
  void check_shapes() const;

  Nag read() const;

  // The links, checked. Between two levels, either is worked out from the other if it is missing.
  Nodes parents(size_t level, const Nodes& nodes) const;
  LazyCsr children(size_t level) const;
};

LazyNag as_lazy(const Nag& nag);

}  // namespace sparsefeed::clusters
