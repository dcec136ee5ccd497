// Cutting text at blanks. These run once per word of a large file, so they are inline.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace sparsefeed::chess {

// Ctrl-Z is what DOS ends a file with.
constexpr bool is_blank(char letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r') || letter == '\x1a';
}
constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_letter(char letter) { return (letter | 32) >= 'a' && (letter | 32) <= 'z'; }
constexpr bool is_name_letter(char letter) {
  return is_letter(letter) || is_digit(letter) || letter == '_';
}

// Removes the run of letters that pass `test` from the front of `text`, and returns it.
constexpr std::string_view take_while(std::string_view& text, const auto& test) {
  size_t length = 0;
  while (length < text.size() && test(text[length])) ++length;
  const std::string_view run(text.data(), length);
  text.remove_prefix(length);
  return run;
}

constexpr bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr void skip_blanks(std::string_view& text) {
  take_while(text, [](char letter) { return is_blank(letter); });
}

constexpr std::string_view trim(std::string_view text) {
  skip_blanks(text);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Empty at the end of the text.
constexpr std::string_view take_word(std::string_view& text) {
  skip_blanks(text);
  return take_while(text, [](char letter) { return !is_blank(letter); });
}

// The whole text must be the number. It may have a plus sign.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  Number value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace sparsefeed::chess
