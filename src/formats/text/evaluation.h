// The evaluations that programs leave in the comments of a PGN.
#pragma once

#include <optional>
#include <string_view>

namespace sparsefeed::formats::pgn {

struct Evaluation {
  int score = 0;  // for the side to move, in centipawns or as Entry::kMate less the plies
  const char* note = nullptr;  // for a Tally, if it was changed or had to be guessed
};

// cutechess and fastchess: "+0.69/29 36s". It is of the position before the move.
std::optional<Evaluation> engine_evaluation(std::string_view comment);

// lichess: "[%eval 0.17]". It is of the position after the move, in which `black_to_move`.
std::optional<Evaluation> tagged_evaluation(std::string_view comment, bool black_to_move);

}  // namespace sparsefeed::formats::pgn
