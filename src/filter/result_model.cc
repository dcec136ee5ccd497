#include "filter/result_model.h"

namespace sparsefeed::filter {

const ResultModel& ResultModel::instance() {
  static const ResultModel model;
  return model;
}

ResultModel::ResultModel() {
  for (int ply = 0; ply <= kLastPly; ++ply) curves_[ply] = curve_at(ply);
  constexpr double kOneStep = 1.0039138893383475;  // e^(1/256)
  double power = 1;
  for (int step = 0; step <= kSteps; ++step) {
    logistic_[kSteps + step] = to_chance(1 / (1 + power));
    logistic_[kSteps - step] = kCertain - logistic_[kSteps + step];
    power *= kOneStep;
  }
}

}  // namespace sparsefeed::filter
