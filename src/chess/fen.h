// Positions and moves as text.
#pragma once

#include <string>
#include <string_view>

#include "chess/position.h"

namespace sparsefeed::chess {

inline constexpr std::string_view kStartFen =
    "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

// Sets the entry's position and ply. Fields after the second may be left out, and castling rights
// may name rook files. An en passant square is kept only if the capture is legal.
// Throws an Error that says what is wrong.
Entry parse_fen(std::string_view fen);

std::string to_fen(const Position& position, int ply);

// Castling is e1g1, or king to rook where only Chess960 has it. No move is 0000.
std::string to_uci(Move move);

}  // namespace sparsefeed::chess
