#pragma once

#include <chrono>
#include <deque>
#include <optional>

namespace sparsefeed::server {

// What a client has said of the time that its trainer waits for batches.
class ReportedWait {
 public:
  using Clock = std::chrono::steady_clock;

  // Both count from the stream's first batch.
  struct Totals {
    double seconds = 0;
    double waited_seconds = 0;
  };

  // A report that an earlier one has overtaken is ignored.
  void add(Totals totals, Clock::time_point now);

  // Of the last ten seconds that were reported. None once the reports have stopped.
  std::optional<double> share(Clock::time_point now) const;

  double waited_seconds() const { return reports_.back().waited_seconds; }

 private:
  std::deque<Totals> reports_ = {{}};  // oldest first
  Clock::time_point heard_;
};

}  // namespace sparsefeed::server
