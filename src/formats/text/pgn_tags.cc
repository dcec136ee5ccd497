#include "formats/text/pgn_tags.h"

#include <array>

#include "base/error.h"
#include "chess/words.h"

namespace sparsefeed::formats::pgn {
namespace {

using chess::take_prefix;
using chess::trim;

constexpr std::array<std::string_view, 7> kQuotes = {"\"", "“", "”", "″", "„", "\x93", "\x94"};

bool take_quote(std::string_view& text) {
  if (take_prefix(text, "\"")) return true;
  for (const std::string_view mark : kQuotes) {
    if (take_prefix(text, mark)) return true;
  }
  return false;
}

bool drop_last_quote(std::string_view& text) {
  for (const std::string_view mark : kQuotes) {
    if (!text.ends_with(mark)) continue;
    text.remove_suffix(mark.size());
    return true;
  }
  return false;
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

[[gnu::always_inline]] inline std::string_view take_name(std::string_view& text) {
  text.remove_prefix(1);
  chess::skip_blanks(text);
  const std::string_view name = chess::take_while(text, chess::is_name_letter);
  chess::skip_blanks(text);
  return name;
}

// Where another tag starts in what would be a value. One without quotes must follow a bracket.
size_t find_next_tag(std::string_view value) {
  size_t at = value.find('[');
  while (at != value.npos && !starts_with_tag(value.substr(at)) &&
         !trim(value.substr(0, at)).ends_with(']')) {
    at = value.find('[', at + 1);
  }
  return at;
}

// Quotes within a value often come unescaped, so it ends at the one that a bracket follows.
std::optional<std::string_view> take_regular_value(std::string_view& text) {
  for (std::string_view after = text;;) {
    const std::string_view part =
        chess::take_while(after, [](char letter) { return letter != '"' && letter != '\n'; });
    const std::string_view value = text.substr(0, text.size() - after.size());
    if (!take_prefix(after, "\"")) return std::nullopt;
    chess::take_while(after, [](char letter) { return letter == ' ' || letter == '\t'; });
    if (!take_prefix(after, "]")) {
      // The quote may open the next tag's value.
      const size_t bracket = part.rfind('[');
      if (bracket != part.npos && starts_with_tag({part.begin() + bracket, text.end()}))
        return std::nullopt;
      continue;
    }
    if (value.ends_with('\\') && !after.empty() && after[0] != '\n' && after[0] != '\r') continue;
    text = after;
    return value;
  }
}

// Up to the next tag or the bracket that ends this line, or to a quote and a bracket on one of the
// next few. Failing those, it is the rest of this line. None if the file ends in it.
std::optional<std::string_view> take_broken_value(std::string_view& text) {
  constexpr int kMostLines = 8;
  size_t end = first_line(text).size();
  for (size_t stop = end, lines = 0; lines < kMostLines; ++lines) {
    const size_t next_tag = find_next_tag(text.substr(0, stop));
    stop = std::min(stop, next_tag);
    end = std::min(end, stop);
    if (std::string_view value = trim(text.substr(0, stop)); value.ends_with(']')) {
      value = trim(value.substr(0, value.size() - 1));
      if (!drop_last_quote(value) && lines > 0) break;
      text.remove_prefix(stop);
      return value;
    }
    if (stop == text.size() || stop == next_tag) break;
    const std::string_view next = first_line(text.substr(stop + 1));
    if (trim(next).empty() || starts_with_tag(trim(next))) break;
    stop += 1 + next.size();
  }
  if (end == text.size()) return std::nullopt;
  std::string_view value = trim(text.substr(0, end));
  drop_last_quote(value);
  text.remove_prefix(end);
  return value;
}

bool take_in_any_case(std::string_view& text, std::string_view word) {
  if (!chess::is_word(text.substr(0, word.size()), word)) return false;
  text.remove_prefix(word.size());
  chess::skip_blanks(text);
  return true;
}

}  // namespace

bool starts_with_tag(std::string_view text) {
  text = text.substr(0, 256);
  return text.starts_with('[') && !take_name(text).empty() && take_quote(text);
}

Tag take_tag(std::string_view& text) {
  const std::string_view start = text;
  const auto line = [&] { return trim(first_line(start)); };
  Tag tag{take_name(text)};
  const bool is_regular = text.starts_with('"');
  // A value without quotes is set off by a space, and closed on its line: [Round 1].
  const bool has_value = take_quote(text) || (*(text.begin() - 1) == ' ' && line().ends_with(']'));
  if (tag.name.empty() || !has_value) fail(ErrorKind::kDamaged, "{} is not a tag", quote(line()));
  std::optional<std::string_view> value = is_regular ? take_regular_value(text) : std::nullopt;
  tag.is_mended = !value;
  if (!value) value = take_broken_value(text);
  if (!value) fail(ErrorKind::kDamaged, "the tag {} is not closed", quote(line()));
  tag.value = *value;
  return tag;
}

bool take_opening_wrapper(std::string_view& text) { return take_in_any_case(text, "[pgn]"); }
bool take_closing_wrapper(std::string_view& text) { return take_in_any_case(text, "[/pgn]"); }

size_t talk_before_wrapper(std::string_view text) {
  const std::string_view line = first_line(text);
  const size_t first = line.find('[');
  if (first == line.npos || starts_with_tag(trim(line))) return 0;
  // A comment or an earlier game on the line is no talk.
  const size_t comment = line.find('{');
  for (size_t at = first; at < comment; at = line.find('[', at + 1)) {
    std::string_view rest = line.substr(at);
    if (starts_with_tag(rest) || take_closing_wrapper(rest)) break;
    if (take_opening_wrapper(rest) &&
        (rest.empty() || rest[0] == '[' || rest[0] == '{' || rest.starts_with("1."))) {
      return at;
    }
  }
  return 0;
}

std::optional<int> to_game_result(std::string_view text) {
  if (text == "1-0") return 1;
  if (text == "0-1") return -1;
  // The last two are the sign for a half in UTF-8 and in Latin-1.
  if (text == "1/2-1/2" || text == "1/2" || text == "\xc2\xbd-\xc2\xbd" || text == "\xbd-\xbd") {
    return 0;
  }
  return std::nullopt;
}

}  // namespace sparsefeed::formats::pgn
