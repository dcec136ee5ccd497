// The evaluations that programs leave in the comments of a PGN.
#pragma once

#include <optional>
#include <string_view>

namespace sparsefeed::formats::pgn {

struct Evaluation {
  int score = 0;               // in centipawns or as Entry::kMate less the plies
  const char* note = nullptr;  // for a Tally, if it was changed or had to be guessed
};

// Both give the other side's score if `turned`.

// cutechess and fastchess: "+0.69/29 36s".
std::optional<Evaluation> engine_evaluation(std::string_view comment, bool turned);

// lichess, ChessBase and ChessGUI: "[%eval 0.17]", "[%eval 17,20]".
std::optional<Evaluation> tagged_evaluation(std::string_view comment, bool turned);

}  // namespace sparsefeed::formats::pgn
