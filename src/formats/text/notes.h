// What several readers say of the scores that they change, for a Tally.
#pragma once

namespace sparsefeed::formats {

inline constexpr const char* kClampedBelowMates = "scores were clamped to stay apart from mates";
inline constexpr const char* kCutScores = "scores were cut to whole numbers";

}  // namespace sparsefeed::formats
