#include "offline/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>

#include "base/error.h"

namespace sparsefeed::offline {
namespace {

using namespace std::chrono_literals;

// A job must not end because its progress cannot be shown.
void show(const std::string& text) { std::fputs(text.c_str(), stderr); }

std::string duration_text(double exact) {
  const auto seconds = static_cast<uint64_t>(std::ceil(std::min(exact, 1e9)));
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

}  // namespace

Terminal::Terminal() : interactive_(::isatty(STDERR_FILENO) != 0) {}

void Terminal::print(std::string_view text) {
  erase();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail_errno(errno, "standard output", "cannot write");
}

void Terminal::print_aside(std::string_view text) {
  erase();
  show(std::string(text));
}

void Terminal::warn(std::string_view message) {
  print_aside(fmt::format("sparsefeed: warning: {}\n", message));
}

void Terminal::begin(std::string stage) {
  stage_ = std::move(stage);
  first_done_.reset();
}

void Terminal::follow(const Progress& progress) {
  const double done = static_cast<double>(progress.done) /
                      static_cast<double>(std::max({progress.total, progress.done + 1}));
  // A stage whose name changes as it goes keeps its estimate of the time left.
  if (!first_done_ || done < last_done_) begin("");
  stage_ = progress.activity;
  last_done_ = done;
  advance(progress.total == 0 ? 0 : done);
}

void Terminal::advance(double done) {
  const Clock::time_point now = Clock::now();
  if (!first_done_) {
    first_done_ = done;
    began_ = now;
  }
  if (now - shown_ < (interactive_ ? 200ms : 10s)) return;
  shown_ = now;
  const std::string line = progress_line(stage_, done, done - *first_done_,
                                         std::chrono::duration<double>(now - began_).count());
  show(interactive_ ? "\r" + line + "\x1b[K" : "sparsefeed: " + line + "\n");
  showing_ = interactive_;
}

void Terminal::erase() {
  if (std::exchange(showing_, false)) show("\r\x1b[K");
}

std::string progress_line(std::string_view stage, double done, double gained, double seconds) {
  done = std::clamp(done, 0.0, 1.0);
  std::string line = fmt::format("{}: {:.1f} %", stage, 100 * done);
  if (gained <= 0) return line;
  return fmt::format("{}, {} left", line, duration_text((1 - done) / gained * seconds));
}

std::string count_text(uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string count_text(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

}  // namespace sparsefeed::offline
