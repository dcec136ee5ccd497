#include "server/service/reported_wait.h"

#include <algorithm>

namespace sparsefeed::server {
namespace {

constexpr double kRecentSeconds = 10;
constexpr size_t kMostReports = 32;
// Clients report when a batch arrives, so a slow stream's reports are far apart.
constexpr double kGapsUntilStale = 3;

}  // namespace

void ReportedWait::add(Totals totals, Clock::time_point now) {
  if (totals.seconds <= reports_.back().seconds) return;
  reports_.push_back({totals.seconds, std::max(totals.waited_seconds, waited_seconds())});
  heard_ = now;
  while (reports_.size() > kMostReports || totals.seconds - reports_[1].seconds >= kRecentSeconds)
    reports_.pop_front();
}

std::optional<double> ReportedWait::share(Clock::time_point now) const {
  if (reports_.size() < 2) return std::nullopt;
  const Totals& first = reports_.front();
  const Totals& last = reports_.back();
  const double gap = last.seconds - reports_[reports_.size() - 2].seconds;
  const double age = std::chrono::duration<double>(now - heard_).count();
  if (age > std::max(kRecentSeconds, kGapsUntilStale * gap)) return std::nullopt;
  return std::min(1.0,
                  (last.waited_seconds - first.waited_seconds) / (last.seconds - first.seconds));
}

}  // namespace sparsefeed::server
