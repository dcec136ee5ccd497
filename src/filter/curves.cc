#include "filter/curves.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace sparsefeed::filter {
namespace {

// `points` are sorted, and the last lies past `ply`.
double interpolate(const std::vector<Settings::PlyPoint>& points, double ply) {
  const auto right = std::ranges::upper_bound(points, ply, {}, &Settings::PlyPoint::x);
  if (right == points.begin()) return right->y;
  const auto left = right - 1;
  return left->y + (right->y - left->y) * ((ply - left->x) / (right->x - left->x));
}

double hermite(const std::array<double, 5>& y, int pieces) {
  const auto slope = [&](int knot) {
    if (knot == 0) return y[1] - y[0];
    if (knot == 4) return y[4] - y[3];
    return (y[knot + 1] - y[knot - 1]) / 2;
  };
  const int i = std::min(pieces / 8, 3);
  const double t = (pieces - 8 * i) / 8.0;
  const double u = 1 - t;
  return (1 + 2 * t) * u * u * y[i] + t * u * u * slope(i) + (1 + 2 * u) * t * t * y[i + 1] -
         u * t * t * slope(i + 1);
}

ByPieceCount<double> piece_count_targets(const Settings& settings) {
  // Less than this is none. It keeps the ratios below far from underflow.
  constexpr double kSmallestTarget = 1e-30;
  ByPieceCount<double> targets{};
  for (int pieces = 0; pieces <= 32; ++pieces) {
    const double target = settings.convention == chess::Convention::kNnue2026
                              ? hermite(settings.pc_y, pieces)
                              : 2 - (pieces - 16) * (pieces - 16) / 256.0;
    targets[pieces] = target < kSmallestTarget ? 0 : target;
  }
  if (std::ranges::max(targets) == 0) targets.fill(1);
  return targets;
}

ByPieceCount<Chance> chances_toward(const Balance& balance, const Histogram& seen) {
  const double all_targets = std::accumulate(balance.target.begin(), balance.target.end(), 0.0);
  const auto all_seen = static_cast<double>(std::accumulate(seen.begin(), seen.end(), uint64_t{0}));
  ByPieceCount<Chance> chances{};
  for (size_t pieces = 0; pieces < seen.size(); ++pieces) {
    if (balance.target[pieces] == 0) continue;
    chances[pieces] = seen[pieces] == 0
                          ? kCertain
                          : to_chance(balance.factor * (balance.target[pieces] / all_targets) /
                                      (static_cast<double>(seen[pieces]) / all_seen));
  }
  return chances;
}

}  // namespace

std::vector<Chance> ply_chances(const Settings& settings) {
  const int soft = settings.soft_early_fen_skipping;
  std::vector<Settings::PlyPoint> points(settings.ply_curve.begin(), settings.ply_curve.end());
  points.push_back({static_cast<double>(soft), 1});
  std::ranges::stable_sort(points, {}, &Settings::PlyPoint::x);

  std::vector<Chance> chances(std::max({0, settings.early_fen_skipping + 1, soft}));
  for (int ply = std::max(0, settings.early_fen_skipping + 1); ply < soft; ++ply) {
    chances[ply] = to_chance(interpolate(points, ply));
  }
  return chances;
}

ByPieceCount<Chance> piece_count_chances(const Settings& settings, const Histogram& seen) {
  if (settings.own.balance) return chances_toward(*settings.own.balance, seen);
  ByPieceCount<Chance> chances{};
  if (!settings.balance_piece_counts) {
    chances.fill(kCertain);
    return chances;
  }
  const ByPieceCount<double> targets = piece_count_targets(settings);
  const auto ratio = [&](size_t pieces) {
    return targets[pieces] / static_cast<double>(seen[pieces]);
  };
  double smallest_ratio = std::numeric_limits<double>::infinity();
  for (size_t pieces = 0; pieces < seen.size(); ++pieces) {
    if (targets[pieces] > 0 && seen[pieces] > 0)
      smallest_ratio = std::min(smallest_ratio, ratio(pieces));
  }
  const double commonest_kept = settings.convention == chess::Convention::kNnue2026 ? 0.025 : 0.1;
  for (size_t pieces = 0; pieces < seen.size(); ++pieces) {
    if (targets[pieces] == 0) continue;
    chances[pieces] =
        seen[pieces] == 0 ? kCertain : to_chance(commonest_kept * (ratio(pieces) / smallest_ratio));
  }
  return chances;
}

}  // namespace sparsefeed::filter
