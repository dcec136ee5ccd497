// Where the games of a PGN start. That is told from a few lines alone, so every block agrees.

#include "formats/catalog.h"
#include "formats/text/pgn_game.h"
#include "formats/text/pgn_tags.h"
#include "storage/tar.h"

namespace sparsefeed::formats::pgn {
namespace {

constexpr size_t kLongestGame = size_t{1} << 20;

bool is_data(std::string_view line) {
  return take_opening_wrapper(line) || starts_with_tag(line) || line.starts_with("1.") ||
         line.starts_with('{') || talk_before_wrapper(line) > 0;
}

// Takes the last line, with its end, from the text before some line.
std::string_view take_last_line(std::string_view& before) {
  before.remove_suffix(1);
  const size_t start = before.rfind('\n') + 1;
  const std::string_view line = bare(before.substr(start));
  before = before.substr(0, start);
  return line;
}

// A game starts at a tag that does not follow another. A blank line and an Event tag also start
// one, so that a game of tags alone does not lend them to the next.
bool is_first_tag(std::string_view before, std::string_view line) {
  while (!before.empty()) {
    std::string_view previous = take_last_line(before);
    if (previous.empty() && line.starts_with("[Event ")) return true;
    if (is_blank_or_comment(previous)) continue;
    if (take_closing_wrapper(previous)) return true;
    take_opening_wrapper(previous);
    return !previous.empty() && !previous.ends_with(']') && !starts_with_tag(previous);
  }
  return true;
}

bool ends_in_result(std::string_view text) {
  return text.ends_with("1-0") || text.ends_with("0-1") || text.ends_with("1/2") ||
         text.ends_with('*');
}

bool ends_in_comment(std::string_view text) {
  const size_t brace = text.find_last_of("{}");
  return brace != std::string_view::npos && text[brace] == '{';
}

// Whether the moves ahead close a variation that they did not open.
bool starts_in_variation(std::string_view text) {
  text = text.substr(0, kLookBehind);
  if (text.find(')') == std::string_view::npos) return false;
  int depth = 0;
  for (size_t at = 0; at < text.size() && text[at] != '['; ++at) {
    if (text[at] == '{' || text[at] == ';' || text[at] == '%') {
      at = std::min(text.find(text[at] == '{' ? '}' : '\n', at), text.size());
    } else if (text[at] == '(') {
      ++depth;
    } else if (text[at] == ')' && --depth < 0) {
      return true;
    }
  }
  return false;
}

// A game without tags starts on the line after a result, which a comment may follow. `is_move_1`
// spares most lines the search for that comment's start.
bool follows_result(std::string_view before, bool is_move_1) {
  before = chess::trim(before);
  if (is_move_1 && before.ends_with('}')) before = chess::trim(before.substr(0, before.rfind('{')));
  if (!ends_in_result(before)) return false;
  const std::string_view line = bare(before.substr(before.rfind('\n') + 1));
  return !is_blank_or_comment(line) && line.find(';', line.rfind('}') + 1) == line.npos &&
         !ends_in_comment(before);
}

bool starts_game(std::string_view text, size_t line_start, std::string_view line) {
  if (line.empty()) return false;
  const size_t reach = std::min(line_start, kLookBehind);
  const std::string_view before = text.substr(line_start - reach, reach);
  if (talk_before_wrapper(line) > 0) return !is_blank_or_comment(line) && !ends_in_comment(before);
  if (line[0] != '[') {
    const bool is_move_1 = line.starts_with("1.");
    return (is_move_1 || chess::is_letter(line[0])) && follows_result(before, is_move_1) &&
           !starts_in_variation(text.substr(line_start));
  }
  // A tag may go on in the next line.
  if (starts_with_tag({line.begin(), text.end()})) return is_first_tag(before, line);
  return take_opening_wrapper(line);
}

// The first line from `at` on that starts a game, or else the end of the text.
size_t next_game(const TextBlock& block, size_t at) {
  while (at < block.text().size()) {
    const size_t start = at;
    if (starts_game(block.text(), start, bare(block.take_line(at)))) return start;
  }
  return at;
}

// Before the first game they pass for titles, which the GameReader never sees.
void count_left_out_members(TextBlock& block) {
  const std::string_view titles = block.text().substr(0, block.first_line());
  for (size_t at = 0; (at = titles.find(kLeftOutMember, at)) != std::string_view::npos; ++at)
    block.note(kLeftOutMembers);
}

void read(TextBlock& block) {
  if (block.has_first_data()) count_left_out_members(block);
  GameReader games(block);
  block.mark_spelled_mates();
  size_t start = block.has_first_data() ? block.first_line() : next_game(block, block.first_line());
  while (start < block.end()) {
    size_t end = start;
    block.take_line(end);
    end = next_game(block, end);
    if (end - start > kLongestGame) {
      block.report(start, fmt::format("the next game is more than {} bytes away; skipped up to it",
                                      kLongestGame));
    } else {
      games.read(start, end);
      // Release 1 knew games only by their tags, and so only a MiB of those without.
      if (block.offset_of(end) > kLongestGame &&
          !bare(block.text().substr(start, kLookBehind)).starts_with('['))
        block.mark_as_new();
    }
    start = end;
  }
}

constexpr TextBlock::Rules kRules = {
    .look_ahead = kLongestGame + kLookBehind, .shortest_entry = 32, .is_data = is_data};

}  // namespace

const Format& format() {
  static const Format format{.name = "pgn",
                             .extensions = {".pgn"},
                             .optional_fields = {chess::Field::kScore, chess::Field::kResult},
                             .is_text = true,
                             .open_views = {chess::Field::kScore},
                             .has_games = true,
                             .read = read_text<pgn::format, read, kRules>,
                             .next_index_entry = count_lines};
  return format;
}

}  // namespace sparsefeed::formats::pgn
