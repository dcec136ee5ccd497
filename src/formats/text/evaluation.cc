#include "formats/text/evaluation.h"

#include <algorithm>

#include "chess/words.h"

namespace sparsefeed::formats::pgn {
namespace {

using chess::is_digit;
using chess::skip_blanks;
using chess::take_prefix;
using Trust = Evaluation::Trust;
using Unit = WrittenScore::Unit;

constexpr size_t kNowhere = std::string_view::npos;

// A line may have been wrapped on either side of it.
bool take_sign_among_blanks(std::string_view& text, std::string_view sign) {
  std::string_view rest = text;
  skip_blanks(rest);
  if (!take_prefix(rest, sign)) return false;
  skip_blanks(rest);
  text = rest;
  return true;
}

// Moves `text` past the first `word` in it.
bool skip_past(std::string_view& text, std::string_view word) {
  const size_t at = text.find(word);
  if (at != kNowhere) text.remove_prefix(at + word.size());
  return at != kNowhere;
}

// Skips blanks, and commands such as "[%emt 0:00:03]". False if there are none of the latter.
bool skip_commands(std::string_view& text) {
  bool any = false;
  while (skip_blanks(text), text.starts_with("[%") && skip_past(text, "]")) any = true;
  return any;
}

bool starts_with_milliseconds(std::string_view text) {
  skip_blanks(text);
  return take_number(text) && take_sign_among_blanks(text, "ms");
}

// Each grammar below is given an evaluation that has its score, and the text that follows that. If
// the text is of its dialect, it completes the evaluation.

// "/29 36s", "/12 48ms".
bool with_depth(std::string_view rest, Evaluation& evaluation) {
  const WrittenScore& score = evaluation.score;
  const bool is_unbroken = rest.size() > 1 && rest[0] == '/' && is_digit(rest[1]);
  evaluation.dialect =
      is_unbroken && score.unit != Unit::kMovesToMate ? Dialect::kCutechess : Dialect::kWrapped;
  if (is_unbroken && score.unit == Unit::kPawns) return true;
  if (!take_sign_among_blanks(rest, "/") || !take_number(rest)) return false;
  const bool is_timed = starts_with_milliseconds(rest);
  skip_commands(rest);
  const bool ends = rest.empty();
  evaluation.suggests_moves = score.is_mate() && (is_timed || (ends && !score.has_sign));
  if (score.unit != Unit::kWholeNumber) return true;
  evaluation.dialect = Dialect::kCentipawns;
  evaluation.trust = is_timed ? Trust::kAlways : Trust::kInARow;
  return is_timed || ends;
}

// " 17/28 583 363004".
bool with_two_depths(std::string_view rest, Evaluation& evaluation) {
  skip_blanks(rest);
  evaluation.dialect = Dialect::kSpaceDepth;
  return evaluation.score.unit != Unit::kWholeNumber && take_number(rest) &&
         take_sign_among_blanks(rest, "/") && take_number(rest);
}

// Nothing, or ", White mates".
bool alone(std::string_view rest, Evaluation& evaluation) {
  const WrittenScore& score = evaluation.score;
  skip_commands(rest);
  evaluation.dialect = Dialect::kAlone;
  evaluation.has_remark = !rest.empty();
  evaluation.trust = evaluation.has_remark ? Trust::kWithOthers
                     : score.has_sign      ? Trust::kNearAnother
                     : score.size == 0     ? Trust::kInARow
                                           : Trust::kWithOthers;
  return score.unit != Unit::kWholeNumber && (rest.empty() || rest[0] == ',');
}

bool leading_score(std::string_view comment, Evaluation& evaluation) {
  const std::optional<WrittenScore> score = take_score(comment);
  if (!score) return false;
  evaluation.score = {score->size, score->unit, score->is_negative, score->has_sign};
  return with_depth(comment, evaluation) || with_two_depths(comment, evaluation) ||
         alone(comment, evaluation);
}

// The "(Nf3 d5) " before a score.
void skip_line_of_moves(std::string_view& comment) {
  for (int depth = 0; !comment.empty();) {
    depth += comment[0] == '(' ? 1 : comment[0] == ')' ? -1 : 0;
    comment.remove_prefix(1);
    if (depth == 0) break;
  }
  skip_blanks(comment);
}

// "d=30, wv=0.87, R50=50".
[[gnu::noinline]] bool key_and_value(std::string_view comment, Evaluation& evaluation) {
  struct Key {
    std::string_view name;
    bool is_whites;
  };
  for (const auto& [name, is_whites] : {Key{"wv=", true}, Key{"ev=", false}}) {
    for (std::string_view rest = comment; skip_past(rest, name);) {
      const size_t start = comment.size() - rest.size() - name.size();
      if (start > 0 && chess::is_name_letter(comment[start - 1])) continue;
      skip_blanks(rest);
      std::optional<WrittenScore> score = take_score(rest);
      if (!score) break;
      if (score->unit == Unit::kWholeNumber) score->size *= 100;
      evaluation = {.score = *score, .dialect = Dialect::kKeyValue, .is_whites = is_whites};
      return true;
    }
  }
  return false;
}

}  // namespace

[[gnu::flatten]] bool read_engine_evaluation(std::string_view comment, Evaluation& evaluation) {
  chess::take_while(comment, [](char letter) { return letter == '{' || chess::is_blank(letter); });
  const bool has_commands = comment.starts_with('[') && skip_commands(comment);
  if (comment.empty() || comment[0] == '[') return false;
  const bool has_line = comment[0] == '(';
  if (has_line) skip_line_of_moves(comment);
  if (!leading_score(comment, evaluation)) return key_and_value(comment, evaluation);
  if (has_commands) evaluation.dialect = std::max(evaluation.dialect, Dialect::kAfterCommands);
  if (has_line) evaluation.dialect = std::max(evaluation.dialect, Dialect::kAfterLine);
  return true;
}

std::optional<Evaluation> tagged_evaluation(std::string_view comment) {
  if (!skip_past(comment, "[%eval")) return std::nullopt;
  skip_blanks(comment);
  std::optional<WrittenScore> score = take_score(comment);
  if (!score || score->unit == Unit::kPliesToMate) return std::nullopt;
  const bool is_whole = score->unit == Unit::kWholeNumber;
  // A whole number with a depth is some programs' way of writing centipawns.
  const bool has_depth = is_whole && take_sign_among_blanks(comment, ",");
  if (is_whole && !has_depth) score->size *= 100;
  return Evaluation{.score = *score, .dialect = Dialect::kEvalTag, .has_guessed_unit = has_depth};
}

std::vector<std::pair<size_t, Evaluation>> evaluation_profile(std::string_view comment) {
  constexpr int kNone = 32767;
  constexpr int kMate = 30000;  // less the plies that it takes
  constexpr int kLeastMate = 29000;
  std::vector<std::pair<size_t, Evaluation>> profile;
  if (!skip_past(comment, "[%evp")) return profile;
  skip_blanks(comment);
  const std::optional<int> first = take_number(comment);
  const std::optional<int> last =
      take_sign_among_blanks(comment, ",") ? take_number(comment) : std::nullopt;
  if (!first || !last) return profile;
  for (int ply = *first; ply <= *last && take_sign_among_blanks(comment, ","); ++ply) {
    std::optional<WrittenScore> score = take_score(comment);
    if (!score || score->unit != Unit::kWholeNumber) break;
    if (score->size >= kNone) continue;
    if (score->size >= kLeastMate && score->size <= kMate) {
      score->size = kMate - score->size;
      score->unit = Unit::kPliesToMate;
    }
    profile.emplace_back(
        ply, Evaluation{.score = *score, .dialect = Dialect::kProfile, .is_whites = true});
  }
  return profile;
}

bool looks_like_score(std::string_view comment) {
  for (const std::string_view word : {"eval", "Eval", "score", "Score", "cp"}) {
    if (std::string_view rest = comment;
        skip_past(rest, word) && std::ranges::any_of(rest.substr(0, 4), is_digit)) {
      return true;
    }
  }
  for (std::string_view rest = comment; !rest.empty();) {
    skip_commands(rest);  // clocks and arrows
    const std::optional<WrittenScore> score = take_score(rest);
    const bool ends_word = rest.empty() || (!chess::is_letter(rest[0]) && rest[0] != '.');
    if (score && ends_word &&
        (score->has_sign || rest.starts_with('/') ||
         (score->unit == Unit::kPawns && score->size % 100 != 0))) {
      return true;
    }
    const auto is_separator = [](char c) { return chess::is_blank(c) || c == '=' || c == '('; };
    chess::take_while(rest, [&](char letter) { return !is_separator(letter); });
    chess::take_while(rest, is_separator);
  }
  return false;
}

}  // namespace sparsefeed::formats::pgn
