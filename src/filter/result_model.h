#pragma once

#include <algorithm>
#include <array>

#include "filter/chance.h"

namespace sparsefeed::filter {

// What the random rules look at, for several entries side by side. None has a filled label.
template <size_t kCount>
struct SeenEntries {
  std::array<int, kCount> scores, plies, results;
};

// How likely a game's result was, given a score and ply on the way: the trainer's win-rate model,
// with a table in place of exp(), whose last bit differs between maths libraries. The table's steps
// move a chance by 0.2 % of itself at most. Immutable.
class ResultModel {
 public:
  static const ResultModel& instance();

  Chance chance_of(int result, int score, int ply) const {
    const auto [win, loss] = places_of(score, curves_[std::min(ply, kLastPly)]);
    return pick(result, logistic_[win], logistic_[loss]);
  }

  // The same, in loops that compilers vectorize. There a curve is quicker to work out than to load.
  template <size_t kCount>
  std::array<Chance, kCount> chances_of(const SeenEntries<kCount>& seen) const {
    std::array<int, kCount> plies, win_places, loss_places;
    std::array<Chance, kCount> wins, losses, chances;
    for (size_t i = 0; i < kCount; ++i) plies[i] = std::min(seen.plies[i], kLastPly);
    for (size_t i = 0; i < kCount; ++i) {
      const auto [win, loss] = places_of(seen.scores[i], curve_at(plies[i]));
      win_places[i] = win;
      loss_places[i] = loss;
    }
    for (size_t i = 0; i < kCount; ++i) {
      wins[i] = logistic_[win_places[i]];
      losses[i] = logistic_[loss_places[i]];
    }
    for (size_t i = 0; i < kCount; ++i) chances[i] = pick(seen.results[i], wins[i], losses[i]);
    return chances;
  }

  // For a bound that lanes can look up, scores fall into buckets: sixteen by the winner's score,
  // from -kLosingScores up, and then sixteen by the size of a draw's. The outer ones are open.
  static constexpr int kBuckets = 32;
  static constexpr int kBucketBits = 6;
  static constexpr int kLosingScores = 256;
  static constexpr int kBucketedScores = 16 << kBucketBits;

  // No less than the chance of any score in the bucket, at any ply.
  Chance most_in(int bucket) const { return most_in_bucket_[bucket]; }

 private:
  static constexpr int kLastPly = 240;
  static constexpr int kLargestScore = 4160;  // 2000 centipawns
  static constexpr int kStepsPerE = 256;
  static constexpr int kSteps = 16 * kStepsPerE;  // on each side of zero

  struct Curve {
    double midpoint;
    double steps_per_unit;
  };

  // In `logistic_`.
  struct Places {
    int win;
    int loss;
  };

  ResultModel();

  // The coefficients are those of Stockfish's win_rate_model of 2021, which its developers fitted
  // to games played on Fishtest. The factor of 1.5 is that of nnue-pytorch's data loader.
  static Curve curve_at(int ply) {
    const double m = ply / 64.0;
    const double a = ((-3.68389304 * m + 30.07065921) * m - 60.52878723) * m + 149.53378557;
    const double b = 1.5 * (((-2.0181857 * m + 15.85685038) * m - 29.83452023) * m + 47.59078827);
    return {.midpoint = a, .steps_per_unit = kStepsPerE / b};
  }

  static Places places_of(int score, Curve curve) {
    const auto nearest = [&](double units) {
      return std::clamp(static_cast<int>(units * curve.steps_per_unit + (kSteps + 0.5)), 0,
                        2 * kSteps);
    };
    const double x = std::clamp(score, -kLargestScore, kLargestScore) * (100.0 / 208);
    return {nearest(curve.midpoint - x), nearest(curve.midpoint + x)};
  }

  // Without a branch, which could not be predicted.
  static Chance pick(int result, Chance win, Chance loss) {
    const auto all_if = [](bool yes) { return Chance{0} - Chance{yes}; };
    return (win & all_if(result > 0)) | (loss & all_if(result < 0)) |
           ((kCertain - win - loss) & all_if(result == 0));
  }

  std::array<Curve, kLastPly + 1> curves_{};
  // At kSteps + s, 1 / (1 + e^(s / kStepsPerE)).
  std::array<Chance, 2 * kSteps + 1> logistic_{};
  std::array<Chance, kBuckets> most_in_bucket_{};
};

}  // namespace sparsefeed::filter
