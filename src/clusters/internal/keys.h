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

// The groups of a level that hold its containers.
inline constexpr std::array kContainerFolders = {"_cluster_", "_csr_", "_instance_data_", "_obj_"};

constexpr bool is_edge_key(std::string_view key) { return key.starts_with("edge_"); }

}  // namespace sparsefeed::clusters
