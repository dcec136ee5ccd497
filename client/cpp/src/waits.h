#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace sparsefeed::client::detail {

// How long a trainer waits for a stream's batches. It counts from the first batch on, for opening
// the files is no measure of the stream's pace.
class Waits {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  struct Totals {
    Seconds elapsed{};
    Seconds waited{};
  };

  // Notes a batch that came after this wait.
  void add(Seconds waited, Clock::time_point now);

  const Totals& totals() const { return totals_; }

  // True every few seconds: it is time to tell the server.
  bool take_report();
  // It comes once, if most of half a minute went into waiting.
  std::optional<std::string> take_warning();

 private:
  std::optional<Clock::time_point> first_batch_at_;
  Totals totals_;
  Seconds reported_{};
  Totals period_start_;
  bool has_warned_ = false;
};

}  // namespace sparsefeed::client::detail
