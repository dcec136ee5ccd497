#pragma once

#include <cstdint>
#include <vector>

#include "chess/position.h"

namespace sparsefeed::chess {

// One legal game between two weak players, the same for one key on every machine.
//
// They look one move ahead and at what then hangs, with some noise. Scores are that evaluation in
// Stockfish's units. A game ends by the rules, or is adjudicated when one side is far ahead.
std::vector<Entry> play_game(uint64_t key);

}  // namespace sparsefeed::chess
