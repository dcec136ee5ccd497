#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "base/cpu.h"
#include "base/resources.h"
#include "server/admin/routes.h"
#include "server/base/log.h"

namespace sparsefeed::server {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

// The figures are kept elsewhere, so there is no registry.
class Families {
 public:
  // A name that ends in _total is a counter's.
  Families& family(const std::string& name, const std::string& help) {
    using prometheus::MetricType;
    all_.push_back({"sparsefeed_" + name, help,
                    name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    return *this;
  }

  template <class Number>
  Families& add(Number value, Labels labels = {}) {
    prometheus::ClientMetric& metric = all_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return *this;
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(all_); }

 private:
  std::vector<prometheus::MetricFamily> all_;
};

void add_engine(const Report& report, Families& out) {
  const stream::Engine::Status& now = report.engine;
  const Labels window = {{"kind", "window"}};
  const Labels batch = {{"kind", "batch"}};
  out.family("workers", "Threads that decode and build batches.").add(report.options.workers);
  out.family("workers_stalled", "Threads that wait for a filesystem that does not answer.")
      .add(now.stalled_workers);
  out.family("worker_busy_seconds_total", "Time that the workers have worked.")
      .add(now.worker_seconds);
  out.family("calls", "Streams and single calls that are open.").add(now.streams);
  out.family("calls_limit", "The most that may be open.").add(report.options.max_streams);
  out.family("memory_budget_bytes", "The budget for windows and batches.")
      .add(report.options.memory_bytes);
  out.family("memory_reserved_bytes", "What open streams are guaranteed.").add(now.reserved_bytes);
  out.family("memory_cached_bytes", "Windows and batches that are held.").add(now.cached_bytes);
  out.family("memory_in_use_bytes", "The part of those that a stream may still want.")
      .add(now.bytes_in_use);
  out.family("memory_resident_bytes", "All that the process has in memory.").add(resident_memory());
  out.family("cache_hits_total", "What a stream found made for another.")
      .add(now.window_hits, window)
      .add(now.batch_hits, batch);
  out.family("cache_misses_total", "What had to be made.")
      .add(now.windows_computed, window)
      .add(now.batches_built, batch);
}

void add_streams(const Report& report, Families& out) {
  out.family("delivered_batches_total", "Batches of all streams.").add(report.traffic.batches);
  out.family("delivered_items_total", "Positions, tiles and clusters of all streams.")
      .add(report.traffic.items);
  out.family("delivered_bytes_total", "Batch data of all streams.").add(report.traffic.bytes);
  const auto per_stream = [&](const char* name, const char* help, auto value_of) {
    out.family(name, help);
    for (const StreamReport& stream : report.streams) {
      out.add(value_of(stream), {{"stream", std::to_string(stream.label.number)},
                                 {"user", stream.label.user},
                                 {"job_name", stream.label.job},
                                 {"data", stream.label.data},
                                 {"rank", std::to_string(stream.label.batching.rank)}});
    }
  };
  per_stream("stream_items_total", "Positions, tiles or clusters of an open stream.",
             [](const StreamReport& stream) { return stream.traffic.items; });
  per_stream("stream_starved_seconds_total",
             "Time in which its client could take more, and nothing was ready.",
             [](const StreamReport& stream) { return stream.traffic.starved_seconds; });
  per_stream("stream_waited_seconds_total", "Time that its trainer has waited, as the client says.",
             [](const StreamReport& stream) { return stream.waited_seconds; });
  per_stream("stream_trainer_waits", "1 if the server or the network holds its trainer up.",
             [](const StreamReport& stream) { return stream.trainer_waits(); });
  per_stream("stream_worker_seconds_total", "Time that the workers have worked for it.",
             [](const StreamReport& stream) { return stream.worker_seconds; });
  per_stream("stream_reserved_bytes", "Its part of the reserved memory.",
             [](const StreamReport& stream) { return stream.reserved_bytes; });
  per_stream("stream_idle", "1 if it is not being read, and has given back its room.",
             [](const StreamReport& stream) { return stream.is_idle; });
}

void add_users(const Report& report, Families& out) {
  out.family("user_worker_seconds_total", "Time that the workers have worked for a user.");
  for (const auto& [name, user] : report.engine.users)
    out.add(user.worker_seconds, {{"user", name}});
  out.family("user_reserved_bytes", "A user's part of the reserved memory.");
  for (const auto& [name, user] : report.engine.users)
    out.add(user.reserved_bytes, {{"user", name}});
}

}  // namespace

std::string metrics_text(const Report& report, const Daemon& daemon) {
  Families out;
  out.family("build_info", "The version, and the level of the kernels.")
      .add(1,
           {{"version", SPARSEFEED_VERSION}, {"cpu_level", std::string(to_string(cpu_level()))}});
  out.family("uptime_seconds", "Time since the server started.").add(report.uptime_seconds);
  out.family("ready", "0 while the server is stopping, or every root is empty.")
      .add(daemon.is_ready());
  add_engine(report, out);
  add_streams(report, out);
  add_users(report, out);
  out.family("damaged_files", "Files in which damage was found.").add(report.damaged_files.size());
  out.family("failed_calls_total", "Calls that failed or were refused, by gRPC status.");
  for (const auto& [code, count] : report.failed_calls) out.add(count, {{"code", code}});
  out.family("last_reload_failed", "1 if the last SIGHUP left the old settings.")
      .add(daemon.last_reload_failed());
  out.family("log_suppressed_total", "Messages that the log's rate limit left out.")
      .add(log::suppressed_total());
  if (daemon.tls()) {
    out.family("certificate_expiry_timestamp_seconds", "When the server's certificate expires.")
        .add(daemon.tls()->expiry.time_since_epoch().count());
  }
  return out.text();
}

}  // namespace sparsefeed::server
