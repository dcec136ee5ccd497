#include "filter/result_model.h"

namespace sparsefeed::filter {

const ResultModel& ResultModel::instance() {
  static const ResultModel model;
  return model;
}

// The coefficients are those of Stockfish's win_rate_model of 2021, which its developers fitted to
// games played on Fishtest. The factor of 1.5 is that of nnue-pytorch's data loader.
ResultModel::ResultModel() {
  for (int ply = 0; ply <= kLastPly; ++ply) {
    const double m = ply / 64.0;
    const double a = ((-3.68389304 * m + 30.07065921) * m - 60.52878723) * m + 149.53378557;
    const double b = 1.5 * (((-2.0181857 * m + 15.85685038) * m - 29.83452023) * m + 47.59078827);
    curves_[ply] = {.midpoint = a, .steps_per_unit = kStepsPerE / b};
  }
  constexpr double kOneStep = 1.0039138893383475;  // e^(1/256)
  double power = 1;
  for (int step = 0; step <= kSteps; ++step) {
    logistic_[kSteps + step] = to_chance(1 / (1 + power));
    logistic_[kSteps - step] = kCertain - logistic_[kSteps + step];
    power *= kOneStep;
  }
}

}  // namespace sparsefeed::filter
