#pragma once

#include <algorithm>
#include <array>

#include "filter/chance.h"

namespace sparsefeed::filter {

// How likely a game's result was, given a score and ply on the way: the trainer's win-rate model,
// with a table in place of exp(), whose last bit differs between maths libraries. The table's steps
// move a chance by 0.2 % of itself at most. Immutable.
class ResultModel {
 public:
  static const ResultModel& instance();

  Chance chance_of(int result, int score, int ply) const {
    const Curve& curve = curves_[std::min(ply, kLastPly)];
    const double x = std::clamp(score, -kLargestScore, kLargestScore) * (100.0 / 208);
    const Chance win = logistic((curve.midpoint - x) * curve.steps_per_unit);
    const Chance loss = logistic((curve.midpoint + x) * curve.steps_per_unit);
    return std::array{loss, kCertain - win - loss, win}[result + 1];
  }

 private:
  static constexpr int kLastPly = 240;
  static constexpr int kLargestScore = 4160;  // 2000 centipawns
  static constexpr int kStepsPerE = 256;
  static constexpr int kSteps = 16 * kStepsPerE;  // on each side of zero

  struct Curve {
    double midpoint;
    double steps_per_unit;
  };

  ResultModel();

  // 1 / (1 + e^(steps / kStepsPerE)), to the nearest step.
  Chance logistic(double steps) const {
    return logistic_[std::clamp(static_cast<int>(steps + (kSteps + 0.5)), 0, 2 * kSteps)];
  }

  std::array<Curve, kLastPly + 1> curves_{};
  std::array<Chance, 2 * kSteps + 1> logistic_{};
};

}  // namespace sparsefeed::filter
