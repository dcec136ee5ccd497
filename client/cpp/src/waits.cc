#include "waits.h"

#include <algorithm>
#include <cmath>

namespace sparsefeed::client::detail {
namespace {

constexpr Waits::Seconds kReportInterval{2};
constexpr Waits::Seconds kWarningPeriod{30};

}  // namespace

void Waits::add(Seconds waited, Clock::time_point now) {
  if (!first_batch_at_) first_batch_at_ = now;
  totals_.elapsed = now - *first_batch_at_;
  totals_.waited = std::clamp(totals_.waited + waited, totals_.waited, totals_.elapsed);
}

bool Waits::take_report() {
  if (totals_.elapsed - reported_ < kReportInterval) return false;
  reported_ = totals_.elapsed;
  return true;
}

std::optional<std::string> Waits::take_warning() {
  const Seconds period = totals_.elapsed - period_start_.elapsed;
  if (has_warned_ || period < kWarningPeriod) return std::nullopt;
  const double share = (totals_.waited - period_start_.waited) / period;
  period_start_ = totals_;
  has_warned_ = share > 0.5;
  if (!has_warned_) return std::nullopt;
  return "waited for batches " + std::to_string(std::lround(100 * share)) + " % of the last " +
         std::to_string(std::lround(period.count())) +
         " s; the server's status says whether it or the network is too slow";
}

}  // namespace sparsefeed::client::detail
