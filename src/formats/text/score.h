// Scores as text spells them: +0.57, 57, -M4, #3. These run for each move, so they are inline.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "chess/position.h"
#include "chess/words.h"

namespace sparsefeed::formats {

struct WrittenScore {
  enum class Unit : uint8_t { kPawns, kWholeNumber, kPliesToMate, kMovesToMate };

  bool is_mate() const { return unit == Unit::kPliesToMate || unit == Unit::kMovesToMate; }

  // As an Entry has it, with a whole number taken for centipawns. The other side's if `turned`.
  int16_t value(bool turned) const {
    using chess::Entry;
    const int sign = is_negative != turned ? -1 : 1;
    if (!is_mate()) return static_cast<int16_t>(sign * std::min(size, Entry::kLeastMate - 1));
    const int plies = unit == Unit::kPliesToMate ? size : 2 * size - (sign > 0 ? 1 : 0);
    return static_cast<int16_t>(
        sign * std::clamp<int>(Entry::kMate - plies, Entry::kLeastMate, Entry::kMate));
  }

  // Whether `value` has to clamp it, to keep mates and other scores apart.
  bool is_out_of_range() const {
    using chess::Entry;
    if (!is_mate()) return size >= Entry::kLeastMate;
    return (unit == Unit::kPliesToMate ? size : 2 * size) > Entry::kMate - Entry::kLeastMate;
  }

  int size = 0;  // pawns in hundredths
  Unit unit = Unit::kPawns;
  bool is_negative = false;
  bool has_sign = false;
};

inline std::string_view take_digits(std::string_view& text) {
  return chess::take_while(text, [](char letter) { return chess::is_digit(letter); });
}

// It stops growing far above any score.
inline std::optional<int> take_number(std::string_view& text) {
  const std::string_view digits = take_digits(text);
  if (digits.empty()) return std::nullopt;
  int number = 0;
  for (const char digit : digits) number = std::min(10 * number + (digit - '0'), 1'000'000);
  return number;
}

// Rounded, and in integers, for 0.29 * 100 is less than 29.
inline int take_hundredths(std::string_view& text) {
  const std::string_view digits = take_digits(text);
  const auto digit = [&](size_t place) { return place < digits.size() ? digits[place] - '0' : 0; };
  return 10 * digit(0) + digit(1) + (digit(2) >= 5 ? 1 : 0);
}

// A number with a fraction is in pawns, M counts plies, and # or M# counts moves. The sign may
// stand on either side of those two.
inline std::optional<WrittenScore> take_score(std::string_view& text) {
  using Unit = WrittenScore::Unit;
  WrittenScore score{.unit = Unit::kWholeNumber};
  const auto take_sign = [&] {
    score.is_negative = text.starts_with('-');
    score.has_sign = score.is_negative || text.starts_with('+');
    text.remove_prefix(score.has_sign ? 1 : 0);
  };
  take_sign();
  if (text.starts_with('M') || text.starts_with('#')) {
    if (text.starts_with("M#")) text.remove_prefix(1);
    score.unit = text[0] == 'M' ? Unit::kPliesToMate : Unit::kMovesToMate;
    text.remove_prefix(1);
    if (!score.has_sign) take_sign();
  }
  const std::optional<int> whole = take_number(text);
  if (!whole) return std::nullopt;
  score.size = *whole;
  if (score.is_mate()) return score;
  // A decimal comma is told from a list's by the depth that follows: +0,59/28.
  if (text.starts_with('.') ||
      (text.size() > 3 && text[0] == ',' && text[3] == '/' && chess::is_digit(text[1]))) {
    text.remove_prefix(1);
    score.size = 100 * score.size + take_hundredths(text);
    score.unit = Unit::kPawns;
  }
  return score;
}

// The whole text as a mate in moves, whether by # or by M.
inline std::optional<WrittenScore> to_mate(std::string_view text) {
  const auto is_mark = [&](size_t at) { return text[at] == '#' || text[at] == 'M'; };
  if (text.size() < 2 || !(is_mark(0) || is_mark(1))) return std::nullopt;
  std::optional<WrittenScore> score = take_score(text);
  if (!score || !score->is_mate() || !text.empty()) return std::nullopt;
  score->unit = WrittenScore::Unit::kMovesToMate;
  return score;
}

}  // namespace sparsefeed::formats
