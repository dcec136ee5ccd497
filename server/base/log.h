// The daemon's log, on standard error. Each kind of message, told by its format string, is
// rate-limited by itself, so that a flood of one does not hide the others. Thread-safe.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

namespace sparsefeed::server::log {

enum class Level { kInfo, kWarn, kError };
enum class Format { kText, kJson };

void configure(Level least, Format format);

void write(Level level, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, format, fmt::make_format_args(args...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarn, format, fmt::make_format_args(args...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kError, format, fmt::make_format_args(args...));
}

// Logs how many messages were left out since the last call.
void report_suppressed();

uint64_t suppressed_total();

}  // namespace sparsefeed::server::log
