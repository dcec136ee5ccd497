// What several readers say of the labels that they change or cannot read, for a Tally.
#pragma once

namespace sparsefeed::formats {

inline constexpr const char* kClampedBelowMates = "scores were clamped to stay apart from mates";
inline constexpr const char* kCutScores = "scores were cut to whole numbers";
inline constexpr const char* kOtherResults = "results are -1 or 2, and not from 0 to 1";
inline constexpr const char* kRespelledMoves = "moves had an unusual spelling, like exd6e.p.";

}  // namespace sparsefeed::formats
