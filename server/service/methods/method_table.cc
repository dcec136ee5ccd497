#include "server/service/methods/method_table.h"

#include <map>

#include "server/service/methods/methods.h"

namespace sparsefeed::server {
namespace {

struct Entry {
  MethodHandler handler;
  Role role = Role::kClient;
};

const Entry* find_entry(const std::string& path) {
  static const std::string feed = "/sparsefeed.v1.Feed/";
  static const std::map<std::string, Entry> table = {
      {feed + "StreamPositions", {stream_positions}},
      {feed + "StreamFens", {stream_fens}},
      {feed + "StreamBulletRecords", {stream_bullet_records}},
      {feed + "FeaturesFromFens", {features_from_fens}},
      {feed + "StreamTiles", {stream_tiles}},
      {feed + "StreamClusters", {stream_clusters}},
      {feed + "LoadContainer", {load_container}},
      {feed + "LoadNag", {load_nag}},
      {feed + "Describe", {describe_hdf5}},
      {feed + "JoinJob", {join_job}},
      {feed + "ListDatasets", {list_datasets}},
      {feed + "GetStatus", {get_status}},
      {feed + "StopStreams", {stop_streams}},
      {feed + "ReportWait", {report_wait}},
      {feed + "ListKernels", {list_kernels}},
      {feed + "SwitchKernel", {switch_kernel, Role::kAdmin}},
      {"/grpc.health.v1.Health/Check", {check_health}},
      {"/grpc.health.v1.Health/Watch", {HealthWatch{}}},
      {"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", {RepeatedQuery{reflect}}},
      {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", {RepeatedQuery{reflect}}},
  };
  const auto found = table.find(path);
  return found == table.end() ? nullptr : &found->second;
}

// `entry` is null for an unknown path.
MethodHandler checked_handler(const CallContext& context, const std::string& path,
                              const Entry* entry) {
  if (auto refusal = context.refusal(entry != nullptr ? entry->role : Role::kClient))
    return *refusal;
  if (entry != nullptr) return entry->handler;
  return CallStatus{StatusCode::kUnimplemented,
                    fmt::format("sparsefeed {} has no method {}", SPARSEFEED_VERSION, quote(path))};
}

}  // namespace

MethodHandler find_handler(const CallContext& context, const std::string& path) {
  return checked_handler(context, path, find_entry(path));
}

std::shared_ptr<Wire::Listener> start_call(const CallContext& context, const std::string& path,
                                           Wire& wire) {
  const Entry* entry = find_entry(path);
  if (entry != nullptr && !std::holds_alternative<Method>(entry->handler)) entry = nullptr;
  const MethodHandler handler = checked_handler(context, path, entry);
  if (const auto* refusal = std::get_if<CallStatus>(&handler)) {
    context.note_ending(*refusal);
    wire.finish(*refusal);
    return nullptr;
  }
  return make_stream_call(wire, context, std::get<Method>(handler), nullptr);
}

}  // namespace sparsefeed::server
