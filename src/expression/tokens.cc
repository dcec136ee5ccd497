#include "expression/tokens.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace sparsefeed::expression {
namespace {

using enum Token::Kind;

constexpr std::array<std::string_view, 6> kKeywords = {"and", "or", "not", "if", "else", "in"};

// A longer one comes before its beginning.
constexpr std::array<std::string_view, 21> kSymbols = {
    "**", "//", "<=", ">=", "==", "!=", ":=", "+", "-", "*", "/",
    "%",  "<",  ">",  "(",  ")",  "[",  "]",  "{", "}", ","};

// What people write in other languages and in prose.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kMeant = {
    {{"&", "and"},
     {"|", "or"},
     {"!", "not"},
     {"~", "not"},
     {"^", "** for a power"},
     {"=", "== to compare, or (name := value)"},
     {"?", "a if condition else b"},
     {"\u2264", "<="},
     {"\u2265", ">="},
     {"\u2260", "!="},
     {"\u2212", "-"},
     {"\u00d7", "*"},
     {"\u00b7", "*"},
     {"\u201c", "straight quotes"},
     {"\u2018", "straight quotes"}}};

// The last three are what editors and web pages put in unseen.
constexpr std::array<std::string_view, 10> kSpaces = {
    " ", "\t", "\n", "\r", "\f", "\\\n", "\\\r\n", "\u00a0", "\u200b", "\ufeff"};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
char lower(char letter) { return static_cast<char>(letter | 0x20); }
bool is_in_word(char letter) {
  return is_digit(letter) || letter == '_' || (lower(letter) >= 'a' && lower(letter) <= 'z');
}

// The first of `options` that `text` starts with, or none.
std::string_view start_among(std::string_view text, std::span<const std::string_view> options) {
  const auto found =
      std::ranges::find_if(options, [&](std::string_view one) { return text.starts_with(one); });
  return found == options.end() ? std::string_view() : *found;
}

int base_of(std::string_view number) {
  const char mark = number.size() > 1 && number[0] == '0' ? lower(number[1]) : ' ';
  return mark == 'x' ? 16 : mark == 'o' ? 8 : mark == 'b' ? 2 : 10;
}

Token read_number(const SourceText& source, std::string_view rest, uint32_t at) {
  const int base = base_of(rest);
  size_t size = 1;
  const auto is_exponents_sign = [&] {
    return base == 10 && lower(rest[size - 1]) == 'e' && (rest[size] == '+' || rest[size] == '-');
  };
  while (size < rest.size() && (is_in_word(rest[size]) || rest[size] == '.' || is_exponents_sign()))
    ++size;
  Token token{.text = rest.substr(0, size), .at = at};
  std::string digits(token.text.substr(base == 10 ? 0 : 2));
  std::erase(digits, '_');
  token.kind = base == 10 && digits.find_first_of(".eE") != std::string::npos ? kReal : kWhole;
  const char* const begin = digits.data();
  const char* const end = begin + digits.size();
  const auto [stop, error] = token.kind == kReal ? std::from_chars(begin, end, token.real)
                                                 : std::from_chars(begin, end, token.whole, base);
  if (error == std::errc::result_out_of_range) source.refuse(at, "the number is out of range");
  if (error != std::errc() || stop != end) source.refuse(at, quote(token.text) + " is no number");
  return token;
}

Token read_token(const SourceText& source, std::string_view rest, uint32_t at) {
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1])))
    return read_number(source, rest, at);
  if (is_in_word(rest[0])) {
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_in_word));
    return {std::ranges::count(kKeywords, word) > 0 ? kSymbol : kName, word, at};
  }
  if (rest[0] == '"' || rest[0] == '\'') {
    const size_t end = rest.find(rest[0], 1);
    if (end == std::string_view::npos) source.refuse(at, "this quote is never closed");
    return {kString, rest.substr(1, end - 1), at};
  }
  if (rest.starts_with("<<") || rest.starts_with(">>"))
    source.refuse(at, "there are no shifts; use *, // or a number such as 0xff00");
  if (const std::string_view symbol = start_among(rest, kSymbols); !symbol.empty())
    return {kSymbol, symbol, at};
  for (const auto& [written, meant] : kMeant) {
    if (rest.starts_with(written))
      source.refuse(at, fmt::format("{} is not part of the language; write {}", written, meant));
  }
  source.refuse(at, "this character is not part of the language");
}

bool ends_a_value(const Token& token) {
  return token.kind != kSymbol || token.is(")") || token.is("]") || token.is("}");
}

}  // namespace

std::vector<Token> split_into_tokens(const SourceText& source) {
  std::vector<Token> tokens;
  uint32_t end = 0;  // of the last token
  for (uint32_t at = 0; at < source.text.size();) {
    const std::string_view rest = std::string_view(source.text).substr(at);
    const std::string_view blank =
        rest[0] == '#' ? rest.substr(0, rest.find_first_of("\r\n")) : start_among(rest, kSpaces);
    at += static_cast<uint32_t>(blank.size());
    if (!blank.empty()) continue;
    const Token& token = tokens.emplace_back(read_token(source, rest, at));
    end = at += static_cast<uint32_t>(token.text.size()) + (token.kind == kString ? 2 : 0);
  }
  tokens.push_back({.at = end});
  return tokens;
}

std::string standard_text(std::span<const Token> tokens) {
  std::string text;
  bool follows_value = false;
  bool joins_next = true;
  for (const Token& token : tokens) {
    if (token.kind == kEnd) break;
    const bool opens = token.is("(") || token.is("[") || token.is("{");
    const bool closes = token.kind == kSymbol && ends_a_value(token);
    if (!joins_next && !closes && !token.is(",") && (!opens || !follows_value)) text += ' ';
    text += token.kind == kString ? fmt::format("\"{}\"", token.text) : std::string(token.text);
    joins_next = opens || (!follows_value && (token.is("-") || token.is("+")));
    follows_value = ends_a_value(token);
  }
  return text;
}

}  // namespace sparsefeed::expression
