// Cutting text at blanks. These run once per word of a large file, so they are inline.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace sparsefeed::chess {

// Ctrl-Z is what DOS ends a file with.
constexpr bool is_blank(char letter) {
  constexpr uint64_t kBlanks = uint64_t{1} << ' ' | 0x1f << '\t' | 1 << '\x1a';
  const auto code = static_cast<uint8_t>(letter);
  return code <= ' ' && (kBlanks >> code & 1) != 0;
}
constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_letter(char letter) { return (letter | 32) >= 'a' && (letter | 32) <= 'z'; }
constexpr bool is_name_letter(char letter) {
  return is_letter(letter) || is_digit(letter) || letter == '_';
}

constexpr char to_lower(char letter) {
  return is_letter(letter) ? static_cast<char>(letter | 32) : letter;
}

// Whether `text` is `lower` in any letter case.
constexpr bool is_word(std::string_view text, std::string_view lower) {
  if (text.size() != lower.size()) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (to_lower(text[i]) != lower[i]) return false;
  }
  return true;
}

// Removes the run of letters that pass `test` from the front of `text`, and returns it.
constexpr std::string_view take_while(std::string_view& text, const auto& test) {
  size_t length = 0;
  while (length < text.size() && test(text[length])) ++length;
  const std::string_view run(text.data(), length);  // NOLINT(*-stringview-data-usage)
  text.remove_prefix(length);
  return run;
}

constexpr bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr void skip_blanks(std::string_view& text) {
  take_while(text, [](char letter) { return letter == ' ' || is_blank(letter); });
}

constexpr std::string_view trim(std::string_view text) {
  skip_blanks(text);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Up to a blank or `stop`. Empty at the end of the text.
inline std::string_view take_word(std::string_view& text, char stop = ' ') {
  skip_blanks(text);
  // Eight letters at a time, up to the first that is `stop`, a space or below one.
  constexpr uint64_t kOnes = 0x0101010101010101;
  size_t length = 0;
  for (uint64_t letters = 0; length + 8 <= text.size(); length += 8) {
    std::memcpy(&letters, text.data() + length, 8);
    const uint64_t stops = letters ^ kOnes * static_cast<uint8_t>(stop);
    const uint64_t found =
        (((letters - kOnes * (' ' + 1)) & ~letters) | ((stops - kOnes) & ~stops)) & kOnes << 7;
    if (found != 0) {
      length += std::countr_zero(found) / 8;
      break;
    }
  }
  while (length < text.size() && text[length] != stop && text[length] != ' ' &&
         !is_blank(text[length])) {
    ++length;
  }
  const std::string_view word(text.data(), length);  // NOLINT(*-stringview-data-usage)
  text.remove_prefix(length);
  return word;
}

// The whole text must be the number, of at most nine digits. It may have a sign.
inline std::optional<int> to_integer(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const int sign = text[0] == '-' ? -1 : 1;
  text.remove_prefix(text[0] == '-' || text[0] == '+' ? 1 : 0);
  if (text.empty() || text.size() > 9) return std::nullopt;
  int value = 0;
  for (const char digit : text) {
    if (!is_digit(digit)) return std::nullopt;
    value = 10 * value + (digit - '0');
  }
  return sign * value;
}

}  // namespace sparsefeed::chess
