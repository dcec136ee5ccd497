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

  // A win grows likelier with the score and a loss less likely, so a bucket's ends bound both.
  constexpr int kEach = kBuckets / 2;
  for (int bucket = 0; bucket < kEach; ++bucket) {
    const int least = bucket << kBucketBits;
    const int most = bucket == kEach - 1 ? INT16_MAX : least + (1 << kBucketBits) - 1;
    Chance& decisive = most_in_bucket_[bucket];
    Chance& drawn = most_in_bucket_[kEach + bucket];
    for (int ply = 0; ply <= kLastPly; ++ply) {
      decisive = std::max(decisive, chance_of(1, most - kLosingScores, ply));
      drawn = std::max(drawn, kCertain - chance_of(1, least, ply) - chance_of(-1, most, ply));
    }
  }
}

}  // namespace sparsefeed::filter
