#include "formats/text/evaluation.h"

#include <algorithm>

#include "chess/position.h"
#include "chess/words.h"
#include "formats/text/notes.h"

namespace sparsefeed::formats::pgn {
namespace {

using chess::Entry;
using chess::take_prefix;

int take_sign(std::string_view& text) {
  if (take_prefix(text, "-")) return -1;
  take_prefix(text, "+");
  return 1;
}

std::string_view take_digits(std::string_view& text) {
  return chess::take_while(text, [](char letter) { return chess::is_digit(letter); });
}

// It stops growing far above any score.
std::optional<int> take_number(std::string_view& text) {
  const std::string_view digits = take_digits(text);
  if (digits.empty()) return std::nullopt;
  int number = 0;
  for (const char digit : digits) number = std::min(10 * number + (digit - '0'), 1'000'000);
  return number;
}

// Rounded, and in integers, for 0.29 * 100 is less than 29.
int take_hundredths(std::string_view& text) {
  const std::string_view digits = take_digits(text);
  const auto digit = [&](size_t place) { return place < digits.size() ? digits[place] - '0' : 0; };
  return 10 * digit(0) + digit(1) + (digit(2) >= 5 ? 1 : 0);
}

Evaluation centipawns(int sign, int size) {
  return {sign * std::min(size, Entry::kLeastMate - 1),
          size >= Entry::kLeastMate ? kClampedBelowMates : nullptr};
}

Evaluation mate(int sign, int plies) {
  const int size = Entry::kMate - std::max(plies, 0);
  return {sign * std::max<int>(size, Entry::kLeastMate),
          size < Entry::kLeastMate ? kClampedBelowMates : nullptr};
}

}  // namespace

std::optional<Evaluation> engine_evaluation(std::string_view comment, bool turned) {
  chess::skip_blanks(comment);
  const int sign = take_sign(comment) * (turned ? -1 : 1);
  const bool is_mate = take_prefix(comment, "M");
  const std::optional<int> whole = take_number(comment);
  // Without the point, "1/2" in someone's remark would pass.
  if (!whole || (!is_mate && !take_prefix(comment, "."))) return std::nullopt;
  const Evaluation evaluation =
      is_mate ? mate(sign, *whole) : centipawns(sign, 100 * *whole + take_hundredths(comment));
  if (!take_prefix(comment, "/") || !take_number(comment)) return std::nullopt;
  return evaluation;
}

std::optional<Evaluation> tagged_evaluation(std::string_view comment, bool turned) {
  constexpr std::string_view kTag = "[%eval";
  const size_t tag = comment.find(kTag);
  if (tag == std::string_view::npos) return std::nullopt;
  comment.remove_prefix(tag + kTag.size());
  chess::skip_blanks(comment);
  const bool is_mate = take_prefix(comment, "#");
  const int sign = take_sign(comment) * (turned ? -1 : 1);
  const std::optional<int> whole = take_number(comment);
  if (!whole) return std::nullopt;
  if (is_mate) return mate(sign, 2 * *whole - (sign > 0 ? 1 : 0));
  if (take_prefix(comment, ".")) return centipawns(sign, 100 * *whole + take_hundredths(comment));
  // A whole number with a depth is some programs' way of writing centipawns.
  if (!comment.starts_with(',')) return centipawns(sign, 100 * *whole);
  return Evaluation{centipawns(sign, *whole).score,
                    "scores like [%eval 25,18] were taken for centipawns and a depth"};
}

}  // namespace sparsefeed::formats::pgn
