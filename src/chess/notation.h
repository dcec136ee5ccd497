// Moves as text that needs the position. The parsers throw an Error that says what is wrong.
#pragma once

#include <string>
#include <string_view>

#include "chess/position.h"

namespace sparsefeed::chess {

// The kind is taken from the board, but the move need not fit it. 0000 is no move.
Move parse_uci(const Position& position, std::string_view text);

// A legal move in standard or long algebraic or UCI notation, or no move for a null move. It also
// takes spellings such as exd6e.p., o-o, e8/Q and E2E4, and then sets `respelled`.
Move parse_san(const Position& position, std::string_view text, bool* respelled = nullptr);

// Whether the text is spelled as a move, on whatever board.
bool looks_like_move(std::string_view text);

// For a legal move. It leaves out the marks for check and mate.
std::string to_san(const Position& position, Move move);

}  // namespace sparsefeed::chess
