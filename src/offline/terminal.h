#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/progress.h"

namespace sparsefeed::offline {

// Results go to standard output. Warnings and progress go to standard error: on a terminal as one
// line that is rewritten, elsewhere as a line every ten seconds. Not thread-safe.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { erase(); }

  // Throws if standard output cannot be written.
  void print(std::string_view text);
  // To standard error, for results that must stay out of the data on standard output.
  void print_aside(std::string_view text);
  void warn(std::string_view message);

  // Begins a stage, whose progress goes from 0 to 1.
  void begin(std::string stage);
  void advance(double done);
  // Does both, for work that tells its own stages.
  void follow(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void erase();

  bool interactive_;
  bool showing_ = false;
  std::string stage_;
  std::optional<double> first_done_;  // a job that is picked up does not start at 0
  double last_done_ = 0;
  Clock::time_point began_;
  Clock::time_point shown_ = Clock::now();
};

// "reading: 25.0 %, 1 min 30 s left", if `gained` of `done` took that many seconds.
std::string progress_line(std::string_view stage, double done, double gained, double seconds);

std::string count_text(uint64_t count);                         // "1,234,567"
std::string count_text(uint64_t count, std::string_view noun);  // "1 file", "2 files"

}  // namespace sparsefeed::offline
