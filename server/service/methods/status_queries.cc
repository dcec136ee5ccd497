// The queries about streams: seeing them, stopping them, and hearing from their clients.

#include <algorithm>
#include <cmath>

#include "base/cpu.h"
#include "server/base/host.h"
#include "server/base/text.h"
#include "server/service/methods/parsing.h"
#include "server/service/methods/queries.h"
#include "server/service/wire/frames.h"
#include "sparsefeed/v1/operations.pb.h"

namespace sparsefeed::server {
namespace {

void describe(const StreamReport& report, v1::StreamStatus& stream) {
  stream.set_number(report.label.number);
  stream.set_peer(report.label.peer);
  stream.set_data(report.label.data);
  stream.set_rank(report.label.batching.rank);
  stream.set_world_size(report.label.batching.world_size);
  stream.set_batches(report.traffic.batches);
  stream.set_items_per_second(report.recent.items_per_second);
  stream.set_starved_share(report.recent.starved_share);
  stream.set_trainer_waits(report.trainer_waits());
  stream.set_opening(report.is_opening);
  if (report.progress) *stream.mutable_progress() = to_message(*report.progress);
  stream.set_user(report.label.user);
  stream.set_job(report.label.job);
  stream.set_cpu(report.recent.cpu);
  stream.set_reserved_bytes(report.reserved_bytes);
  stream.set_idle(report.is_idle);
  if (report.wait_share) stream.set_wait_share(*report.wait_share);
  stream.set_slowest(std::string(to_string(report.slowest)));
}

v1::ServerStatus describe(const Report& report) {
  const stream::Engine::Status& now = report.engine;
  v1::ServerStatus status;
  status.set_version(SPARSEFEED_VERSION);
  status.set_cpu_level(std::string(to_string(cpu_level())));
  status.set_host(host_name());
  status.set_workers(report.options.workers);
  status.set_streams(now.streams);
  status.set_windows_computed(now.windows_computed);
  status.set_batches_built(now.batches_built);
  status.set_batches_delivered(now.batches_delivered);
  status.set_memory_budget_bytes(report.options.memory_bytes);
  status.set_reserved_bytes(now.reserved_bytes);
  status.set_cached_bytes(now.cached_bytes);
  status.set_bytes_in_use(now.bytes_in_use);
  status.set_window_hits(now.window_hits);
  status.set_batch_hits(now.batch_hits);
  status.set_worker_load(report.worker_load);
  status.set_uptime_seconds(report.uptime_seconds);
  for (const StreamReport& stream : report.streams) describe(stream, *status.add_open_streams());
  for (const auto& [name, cpu, reserved_bytes] : report.users) {
    v1::UserStatus& user = *status.add_users();
    user.set_name(name);
    user.set_cpu(cpu);
    user.set_reserved_bytes(reserved_bytes);
  }
  for (const auto& [name, places, message] : report.damaged_files) {
    v1::DamagedFile& file = *status.add_damaged_files();
    file.set_name(name);
    file.set_places(places);
    file.set_message(message);
  }
  return status;
}

bool matches(const v1::StopRequest& wanted, const StreamLabel& label) {
  return (wanted.numbers().empty() || std::ranges::count(wanted.numbers(), label.number) > 0) &&
         (!wanted.has_user() || wanted.user() == label.user) &&
         (!wanted.has_job() || wanted.job() == label.job);
}

}  // namespace

void get_status(const std::string& request, const CallContext& call, const Reply& reply) {
  v1::StatusRequest wanted;
  parse_request(request, wanted);
  call.daemon.monitor().report(
      wanted.details() ? Monitor::Detail::kStreams : Monitor::Detail::kTotals,
      [reply](const Report& report) { reply(describe(report).SerializeAsString()); });
}

void stop_streams(const std::string& request, const CallContext& call, const Reply& reply) {
  v1::StopRequest wanted;
  parse_request(request, wanted);
  if (wanted.numbers().empty() && !wanted.has_user() && !wanted.has_job())
    fail(ErrorKind::kInvalidArgument, "say which streams to stop: by number, --user or --job");
  const bool is_admin = !call.refusal(Role::kAdmin);
  const auto choose = [&](const StreamLabel& label) {
    if (!matches(wanted, label)) return false;
    if (is_admin || label.user == call.user) return true;
    fail(ErrorKind::kForbidden,
         "stream {} belongs to {}, and you are {}; stopping it takes an admin token, from "
         "`sparsefeed token add --admin`. No stream was stopped",
         label.number, label.user, call.user);
  };
  v1::StoppedStreams stopped;
  for (const StreamReport& stream : call.daemon.monitor().stop(choose, call.user))
    describe(stream, *stopped.add_streams());
  reply(stopped.SerializeAsString());
}

void report_wait(const std::string& request, const CallContext& call, const Reply& reply) {
  v1::WaitReport report;
  parse_request(request, report);
  const bool is_sound = std::isfinite(report.seconds()) && report.waited_seconds() >= 0 &&
                        report.waited_seconds() <= report.seconds();
  if (!is_sound) fail(ErrorKind::kInvalidArgument, "waited_seconds must be from 0 to seconds");
  call.daemon.monitor().note_wait(call.user, short_name(report.stream()),
                                  {report.seconds(), report.waited_seconds()});
  reply("");
}

}  // namespace sparsefeed::server
