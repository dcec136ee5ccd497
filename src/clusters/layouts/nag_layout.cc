#include "clusters/layouts/nag_layout.h"

#include <algorithm>

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/limits.h"
#include "clusters/layouts/csr_layout.h"
#include "clusters/layouts/foreign.h"
#include "clusters/layouts/tuples.h"

namespace sparsefeed::clusters {
namespace {

using Keys = LoadOptions::Keys;

bool is_named(const Keys& keys, const std::string& key) {
  return keys && std::ranges::find(*keys, key) != keys->end();
}

bool lies_in(const std::string& key, const std::string& subgroup) {
  return key.size() > subgroup.size() && key.starts_with(subgroup) && key[subgroup.size()] == '/';
}

// A subgroup's name stands for all that it holds.
bool is_wanted(const Keys& keys, const std::string& key) {
  return !keys || std::ranges::any_of(*keys, [&](const std::string& name) {
    return name == key || lies_in(key, name);
  });
}

bool leads_to_wanted(const Keys& keys, const std::string& subgroup) {
  return keys && std::ranges::any_of(
                     *keys, [&](const std::string& name) { return lies_in(name, subgroup); });
}

// Keys end up in array names, on the wire and in logs.
void check_key(const Group& group, const std::string& key) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (key.size() > kMaxKeyBytes || !std::ranges::all_of(key, is_plain)) {
    fail(ErrorKind::kLimit, "{}: the key {} is not printable ASCII of at most {} bytes",
         group.place(), quote(key), kMaxKeyBytes);
  }
}

// A key such as face_normal cannot follow a selection without its face.
void open_unwanted_tuples(const Group& group, const std::string& prefix, LazyLevel& level) {
  std::set<std::string> owners;
  for (const auto& [key, tensor] : level.tensors) {
    for (const std::string& owner : possible_tuples_of(key)) {
      if (owner.starts_with(prefix) && group.has(owner.substr(prefix.size())) &&
          !level.tensors.contains(owner))
        owners.insert(owner);
    }
  }
  for (const std::string& owner : owners) {
    if (auto tensor = group.dataset_unless_group(owner.substr(prefix.size()))) {
      level.tensors.emplace(owner, *tensor);
      level.unwanted.insert(owner);
    }
  }
}

// A subgroup's datasets and containers are keys such as "labels/semantic". `entries` counts them
// for the whole level, which also ends a loop of links.
void open_subgroup(const Group& group, const std::string& path, const Keys& keys, LazyLevel& level,
                   size_t& entries) {
  if (group.has("pointers")) {
    if (is_wanted(keys, path)) level.containers.emplace(path, open_csr(group, std::nullopt));
    return;
  }
  for (const std::string& name : group.names()) {
    const std::string key = fmt::format("{}/{}", path, name);
    if (name.starts_with('_') || !(is_wanted(keys, key) || leads_to_wanted(keys, key))) continue;
    if (++entries > kMaxGroupEntries)
      fail(ErrorKind::kLimit, "{} has more than {} entries in subgroups", level.place,
           kMaxGroupEntries);
    check_key(group, key);
    if (group.is_group(name)) {
      open_subgroup(group.group(name), key, keys, level, entries);
    } else if (is_wanted(keys, key) && (is_named(keys, key) || group.holds_numbers(name))) {
      if (auto tensor = group.dataset_unless_group(name)) level.tensors.emplace(key, *tensor);
    }
  }
  if (keys) open_unwanted_tuples(group, path + "/", level);
}

// None for a group, and for text or the like unless it is asked for by name.
std::optional<LazyArray> tensor_if_any(const Group& group, const std::string& key, const Keys& keys,
                                       LazyLevel& level) {
  try {
    return group.dataset_unless_group(key);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged || is_named(keys, key) || key == kEdgeIndex ||
        group.holds_numbers(key)) {
      throw;
    }
  }
  level.left_out.push_back(key);
  return std::nullopt;
}

void open_tensors(const Group& group, const Keys& keys, bool subgroups, LazyLevel& level) {
  size_t nested_entries = 0;
  for (const std::string& key : group.names()) {
    if (key.starts_with('_')) continue;
    const bool wanted = is_wanted(keys, key);
    if (key == kPos || key == kSuperIndex) {
      const LazyArray& tensor =
          (key == kPos ? level.pos : level.super_index).emplace(group.dataset(key));
      if (wanted) level.tensors.emplace(key, tensor);
    } else if (wanted || leads_to_wanted(keys, key)) {
      check_key(group, key);
      if (auto tensor = wanted ? tensor_if_any(group, key, keys, level) : std::nullopt) {
        level.tensors.emplace(key, *tensor);
      } else if ((keys || subgroups) && group.is_group(key)) {
        open_subgroup(group.group(key), key, keys, level, nested_entries);
      }
    }
  }
  open_unwanted_tuples(group, "", level);
  const auto is_edge_entry = [](const auto& entry) { return is_edge_key(entry.first); };
  if (group.has(kEdgeIndex) && std::ranges::any_of(level.tensors, is_edge_entry)) {
    const auto loaded = level.tensors.find(kEdgeIndex);
    level.edges = loaded != level.tensors.end() ? loaded->second : group.dataset(kEdgeIndex);
  }
}

void open_containers(const Group& group, const Keys& keys, LazyLevel& level) {
  for (const std::string folder_name : kContainerFolders) {
    if (!group.has(folder_name)) continue;
    const Group folder = group.group(folder_name);
    for (const std::string& key : folder.names()) {
      const bool is_sub = folder_name == "_cluster_" && key == kSub;
      const bool wanted = is_wanted(keys, key) && !key.starts_with('_');
      if (!wanted && !is_sub) continue;
      check_key(folder, key);
      const LazyCsr container = open_csr(folder.group(key), std::nullopt);
      if (is_sub) level.sub = container;
      if (wanted && (group.has(key) || !level.containers.emplace(key, container).second)) {
        fail(ErrorKind::kDamaged, "{} holds the key {} twice", group.place(), quote(key));
      }
    }
  }
}

// A saved batch's record of each loaded key.
std::map<std::string, LazyArray> open_records(const Group& group, const std::string& folder_name,
                                              const LazyLevel& level) {
  std::map<std::string, LazyArray> records;
  if (!group.has(folder_name)) return records;
  const Group folder = group.group(folder_name);
  for (const std::string& key : folder.names()) {
    if (level.tensors.contains(key) || level.containers.contains(key)) {
      records.emplace(key, folder.dataset(key));
    }
  }
  return records;
}

// No file records a level's number of nodes.
size_t count_nodes(const LazyLevel& level) {
  if (level.pos) return level.pos->rows();
  if (level.super_index) return level.super_index->rows();
  if (level.sub) return level.sub->group_count();
  if (!level.containers.empty()) return level.containers.begin()->second.group_count();
  fail(ErrorKind::kDamaged,
       "{} has no pos, super_index or container to count its nodes by (an interrupted write?)",
       level.place);
}

LazyLevel open_level(const Group& group, const Keys& keys, bool subgroups) {
  LazyLevel level{.place = group.place()};
  open_tensors(group, keys, subgroups, level);
  open_containers(group, keys, level);
  level.slices = open_records(group, "_slice_dict", level);
  level.increments = open_records(group, "_inc_dict", level);
  level.node_count = count_nodes(level);
  return level;
}

}  // namespace

Group StoredLevels::open(const Group& root, int level) const {
  return prefix.empty() ? root : root.group(prefix + std::to_string(level));
}

StoredLevels find_levels(const Group& root) {
  for (const std::string prefix : {"level_", "partition_"}) {
    const int64_t count = std::ranges::count_if(root.names(), [&](const std::string& name) {
      return name.starts_with(prefix) &&
             name.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
    });
    if (count == 0) continue;
    const int64_t first = root.integer_attribute("start_i_level").value_or(0);
    if (first < 0 || first > static_cast<int64_t>(kMaxLevels) - count) {
      fail(ErrorKind::kLimit, "{}: {} levels from start_i_level {} on do not fit in 0 to {}",
           root.file_name(), count, first, kMaxLevels - 1);
    }
    return {prefix, static_cast<int>(first), static_cast<int>(first + count - 1)};
  }
  return {};
}

LazyNag open_nag(const Group& root, const LoadOptions& options) {
  const StoredLevels stored = find_levels(root);
  if (stored.prefix.empty() && root.has("pointers")) {
    fail(ErrorKind::kMismatch, "{}: holds a Cluster or another container, not a NAG",
         root.file_name());
  }
  if (stored.prefix.empty()) refuse_foreign_data(root);
  const int low = options.low.value_or(stored.first);
  const int high = options.high < 0 ? stored.last : options.high;
  if (low < stored.first || low > high || high > stored.last) {
    fail(ErrorKind::kInvalidArgument, "{}: cannot load levels {} to {}; it holds {} to {}",
         root.file_name(), low, high, stored.first, stored.last);
  }

  LazyNag source{.name = root.file_name(), .first_level = low};
  for (int level = low; level <= high; ++level) {
    const Keys& keys = level == low && options.keys_low ? options.keys_low : options.keys;
    source.levels.push_back(open_level(stored.open(root, level), keys, options.subgroups));
  }
  source.check_shapes();
  return source;
}

}  // namespace sparsefeed::clusters
