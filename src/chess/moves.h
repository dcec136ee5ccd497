#pragma once

#include <vector>

#include "chess/position.h"

namespace sparsefeed::chess {

// Every legal move, Chess960 castling included.
std::vector<Move> legal_moves(const Position& position);

}  // namespace sparsefeed::chess
