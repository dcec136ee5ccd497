// The keys of a level that mean something to the operations.
#pragma once

#include <array>
#include <string_view>

namespace sparsefeed::clusters {

inline constexpr const char* kPos = "pos";
inline constexpr const char* kPosOffset = "pos_offset";
inline constexpr const char* kSub = "sub";
inline constexpr const char* kSuperIndex = "super_index";
inline constexpr const char* kEdgeIndex = "edge_index";
inline constexpr const char* kFace = "face";
inline constexpr const char* kNeighborIndex = "neighbor_index";
inline constexpr const char* kBatch = "batch";
inline constexpr const char* kPtr = "ptr";
inline constexpr const char* kNodeSize = "node_size";
inline constexpr const char* kNodeId = "node_id";
inline constexpr const char* kSubId = "sub_id";
inline constexpr const char* kCounts = "counts";

// The groups of a level that hold its containers.
inline constexpr std::array kContainerFolders = {"_cluster_", "_csr_", "_instance_data_", "_obj_"};

// The last part of a key such as "mesh/face", or the whole of a key without a slash.
constexpr std::string_view last_part(std::string_view key) {
  return key.substr(key.rfind('/') + 1);
}

// In a subgroup, whose names are the user's own, only these stand for tuples of nodes.
constexpr bool names_tuples_plainly(std::string_view key) {
  return last_part(key) == kFace || key.ends_with("edge_index");
}

constexpr bool is_edge_key(std::string_view key) { return key.starts_with("edge_"); }

}  // namespace sparsefeed::clusters
