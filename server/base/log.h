// The daemon's log, on standard error. Each kind of message, told by its format string, is
// rate-limited by itself, so that a flood of one does not hide the others. Thread-safe.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace sparsefeed::server::log {

enum class Level { kInfo, kWarn, kError };
enum class Format { kText, kJson };

// Whom a message is about. What is not empty becomes a field of its line.
struct Subject {
  uint64_t stream = 0;
  std::string user;
  std::string job;
};

void configure(Level least, Format format);

void write(Level level, const Subject& subject, fmt::string_view format,
           fmt::format_args arguments);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, {}, format, fmt::make_format_args(args...));
}

template <class... Args>
void info(const Subject& subject, fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, subject, format, fmt::make_format_args(args...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarn, {}, format, fmt::make_format_args(args...));
}

template <class... Args>
void warn(const Subject& subject, fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarn, subject, format, fmt::make_format_args(args...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kError, {}, format, fmt::make_format_args(args...));
}

// Logs how many messages were left out since the last call.
void report_suppressed();

uint64_t suppressed_total();

}  // namespace sparsefeed::server::log
