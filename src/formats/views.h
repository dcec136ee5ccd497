// Between White's view and that of the side to move. Either way it is the same step.
#pragma once

#include <algorithm>
#include <cstdint>

#include "chess/position.h"
#include "formats/interpretation.h"

namespace sparsefeed::formats {

// Whether a label in that view must be turned to be the mover's.
constexpr bool is_turned(View view, const chess::Position& position) {
  return view == View::kWhite && position.side_to_move == chess::Color::kBlack;
}

constexpr int16_t turn_score(int score, bool black_to_move) {
  return static_cast<int16_t>(std::min(score * (black_to_move ? -1 : 1), int{INT16_MAX}));
}

constexpr int8_t turn_result(int result, bool black_to_move) {
  return static_cast<int8_t>(result * (black_to_move ? -1 : 1));
}

}  // namespace sparsefeed::formats
