// The evaluations that programs leave in the comments of a PGN. A new dialect is a name here, and a
// grammar in evaluation.cc.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/text/score.h"

namespace sparsefeed::formats::pgn {

// Where two give a position a score, the earlier here prevails; but the first two are equals.
enum class Dialect : uint8_t {
  kCutechess,
  kEvalTag,
  kWrapped,
  kAfterCommands,
  kAfterLine,
  kCentipawns,
  kSpaceDepth,
  kAlone,
  kKeyValue,
  kProfile,
};

inline constexpr std::array<const char*, 10> kDialectNames = {
    "cutechess or fastchess: {+0.69/29 36s}",
    "lichess, ChessBase or ChessGUI: {[%eval 0.17]}",
    "cutechess, wrapped or respelled: {+0,69/ 29}",
    "after a clock or the like: {[%emt 0:00:03] +0.30/12}",
    "CCRL or Arena: {(Nf3) +0.59/28 20s}",
    "c-chess-cli: {35/12 48ms}",
    "OpenBench: {+0.57 17/28 583 363004}",
    "OpenBench, compact: {+0.57}",
    "TCEC: {d=30, wv=0.87}",
    "ChessBase: {[%evp 0,14,67,88]}"};

struct Evaluation {
  // Some spellings also occur in people's remarks, as 1/2 does, or as times.
  enum class Trust : uint8_t {
    kAlways,
    kInARow,       // if the move before or after has one of its dialect too
    kNearAnother,  // if one of its dialect, without a remark, is at most two plies away
    kWithOthers,   // if one of its dialect in the game is trusted
  };

  WrittenScore score;
  Dialect dialect = Dialect::kCutechess;
  Trust trust = Trust::kAlways;
  bool is_whites = false;         // whatever the source says
  bool suggests_moves = false;    // it is a mate as c-chess-cli spells it, whose M counts moves
  bool has_remark = false;        // {+0.5, according to Fritz}
  bool has_guessed_unit = false;  // [%eval 25,18]
};

// What an engine thought of the position before its move, or false. It is built in place, for a
// copy would stall on the stores that built it.
bool read_engine_evaluation(std::string_view comment, Evaluation& evaluation);

// "[%eval 0.17]", "[%eval 17,20]".
std::optional<Evaluation> tagged_evaluation(std::string_view comment);

// "[%evp 0,14,67,88,...]": White's scores by the number of moves made.
std::vector<std::pair<size_t, Evaluation>> evaluation_profile(std::string_view comment);

// Whether a comment has a number that could be a score, in whatever dialect.
bool looks_like_score(std::string_view comment);

}  // namespace sparsefeed::formats::pgn
