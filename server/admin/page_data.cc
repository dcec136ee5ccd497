#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "base/cpu.h"
#include "base/resources.h"
#include "server/admin/routes.h"
#include "server/base/host.h"
#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

using nlohmann::json;

// Only this many streams come with their charts, which are most of the data.
constexpr size_t kMostCharts = 64;

json to_json(const stream::Survey& survey) {
  json result = {{"items", survey.items},
                 {"kept", survey.kept},
                 {"removals", json::array()},
                 {"distributions", json::array()}};
  for (const auto& [rule, share] : survey.removals)
    result["removals"].push_back({{"rule", rule}, {"share", share}});
  for (const auto& [name, labels, read, delivered] : survey.distributions) {
    result["distributions"].push_back(
        {{"name", name}, {"labels", labels}, {"read", read}, {"delivered", delivered}});
  }
  return result;
}

json to_json(const Progress& progress) {
  return {{"text", progress_text(progress)}, {"done", progress.done}, {"total", progress.total}};
}

json to_json(const StreamReport& stream, bool with_charts) {
  const auto rounded = [](double value) { return std::round(value * 100) / 100; };
  json history = json::array();
  for (const Pace& pace :
       std::span(stream.history).first(with_charts ? stream.history.size() : 0)) {
    history.push_back(
        {rounded(pace.seconds_ago), rounded(pace.items_per_second), rounded(pace.starved_share)});
  }
  return {{"number", stream.label.number},
          {"user", stream.label.user},
          {"job", stream.label.job},
          {"peer", stream.label.peer},
          {"data", stream.label.data},
          {"rank", stream.label.batching.rank},
          {"world_size", stream.label.batching.world_size},
          {"batch_size", stream.label.batching.batch_size},
          {"replica_share", stream.label.is_replica_share},
          {"unit", stream.label.unit},
          {"expressions", stream.label.expressions},
          {"opening", stream.is_opening},
          {"progress", stream.progress ? to_json(*stream.progress) : json()},
          {"ended", stream.ended},
          {"batches", stream.traffic.batches},
          {"bytes", stream.traffic.bytes},
          {"rate", stream.recent.items_per_second},
          {"starved", stream.recent.starved_share},
          {"waited", stream.wait_share ? json(*stream.wait_share) : json()},
          {"slowest", to_string(stream.slowest)},
          {"idle", stream.is_idle},
          {"cpu", stream.recent.cpu},
          {"reserved", stream.reserved_bytes},
          {"history", std::move(history)},
          {"survey", stream.survey && with_charts ? to_json(*stream.survey) : json()}};
}

// Those whose trainers wait are the first to get charts.
json streams_shown(const std::vector<StreamReport>& streams) {
  std::vector<const StreamReport*> shown;
  shown.reserve(streams.size());
  for (const StreamReport& stream : streams) shown.push_back(&stream);
  std::ranges::stable_sort(shown, {}, [](const auto* stream) {
    return std::pair(stream->ended, !stream->trainer_waits());
  });
  json list = json::array();
  for (const StreamReport* stream : shown)
    list.push_back(to_json(*stream, list.size() < kMostCharts));
  return list;
}

}  // namespace

std::string page_data(const Report& report, const Daemon& daemon) {
  const stream::Engine::Status& now = report.engine;
  json data = {
      {"version", SPARSEFEED_VERSION},
      {"host", host_name()},
      {"cpu_level", to_string(cpu_level())},
      {"uptime", report.uptime_seconds},
      {"reload_failed", daemon.last_reload_failed()},
      {"workers",
       {{"count", report.options.workers},
        {"load", report.worker_load},
        {"stalled", now.stalled_workers}}},
      {"memory",
       {{"budget", report.options.memory_bytes},
        {"reserved", now.reserved_bytes},
        {"cached", now.cached_bytes},
        {"resident", resident_memory()}}},
      {"windows", {{"hits", now.window_hits}, {"misses", now.windows_computed}}},
      {"batches", {{"hits", now.batch_hits}, {"misses", now.batches_built}}},
      {"open_streams", std::ranges::count(report.streams, false, &StreamReport::ended)},
      {"waiting_trainers", std::ranges::count(report.streams, true, &StreamReport::trainer_waits)},
      {"streams", streams_shown(report.streams)},
      {"users", json::array()},
      {"damaged", json::array()},
      {"datasets", json::array()}};
  for (const auto& [name, cpu, reserved] : report.users)
    data["users"].push_back({{"name", name}, {"cpu", cpu}, {"reserved", reserved}});
  for (const auto& [name, places, message] : report.damaged_files)
    data["damaged"].push_back({name, places, message});
  const auto current = daemon.current();
  for (const auto& [name, dataset] : current->datasets) {
    std::string files;
    for (const stream::Source& source : dataset.sources.list)
      files += (files.empty() ? "" : ", ") + name_of(source);
    data["datasets"].push_back({name, dataset.description, files});
  }
  return data.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace sparsefeed::server
