#include "server/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/base/text.h"

namespace sparsefeed::server::log {
namespace {

using Clock = std::chrono::steady_clock;

// A large job's ranks may all start at once.
constexpr double kBurst = 100;
constexpr double kPerSecond = 1;

// The rate limit of the messages with one format string.
struct RateLimit {
  double allowance = kBurst;
  Clock::time_point refilled = Clock::now();
  uint64_t suppressed = 0;
  Level level = Level::kInfo;
  std::string latest;
};

struct Log {
  void print(Level level, const std::string& message, const Subject& subject = {}) {
    constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
    const bool is_json = format == Format::kJson;
    std::string line = is_json ? nlohmann::json(one_line(message)).dump() : one_line(message);
    const auto add = [&](const char* name, const nlohmann::json& value) {
      line += is_json ? fmt::format(",\"{}\":{}", name, value.dump())
                      : fmt::format(" {}={}", name, value.dump());
    };
    if (subject.stream != 0) add("stream", subject.stream);
    if (!subject.user.empty()) add("user", one_line(subject.user));
    if (!subject.job.empty()) add("job", one_line(subject.job));
    logger.log(kLevels[static_cast<size_t>(level)], line);
  }

  std::mutex mutex;
  spdlog::logger logger{"", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()};
  Level least = Level::kInfo;
  Format format = Format::kText;
  std::map<const char*, RateLimit> limits;
  uint64_t suppressed = 0;
};

// The log is never destroyed, for gRPC's threads may log while the process exits.
Log& the_log() {
  static Log& log = *new Log;
  return log;
}

}  // namespace

void configure(Level least, Format format) {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  log.least = least;
  log.format = format;
  if (format == Format::kJson) {
    log.logger.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                           spdlog::pattern_time_type::utc);
  } else {
    log.logger.set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$: %v");
  }
}

void write(Level level, const Subject& subject, fmt::string_view format,
           fmt::format_args arguments) {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  if (level < log.least) return;
  RateLimit& limit = log.limits[format.data()];
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> rested = now - std::exchange(limit.refilled, now);
  limit.allowance = std::min(kBurst, limit.allowance + rested.count() * kPerSecond);
  limit.level = level;
  limit.latest = fmt::vformat(format, arguments);
  if (limit.allowance >= 1) {
    --limit.allowance;
    log.print(level, limit.latest, subject);
  } else {
    ++limit.suppressed;
    ++log.suppressed;
  }
}

void report_suppressed() {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  for (auto& [format, limit] : log.limits) {
    if (const uint64_t count = std::exchange(limit.suppressed, 0); count > 0)
      log.print(limit.level, fmt::format("left out {} messages like: {}", count, limit.latest));
  }
}

uint64_t suppressed_total() {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  return log.suppressed;
}

}  // namespace sparsefeed::server::log
