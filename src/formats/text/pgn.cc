// Where the games of a PGN start. That is told from a few lines alone, so every block agrees.

#include "formats/catalog.h"
#include "formats/text/pgn_game.h"

namespace sparsefeed::formats::pgn {
namespace {

constexpr size_t kLongestGame = size_t{1} << 20;

bool is_data(std::string_view line) {
  return starts_with_tag(line) || line.starts_with("1.") || line.starts_with('{');
}

// A game starts at a tag that does not follow another. A blank line and an Event tag also start
// one, so that a game of tags alone does not lend them to the next.
bool starts_game(std::string_view text, size_t line_start, std::string_view line) {
  if (!starts_with_tag(line)) return false;
  const size_t reach = std::min(line_start, kLookBehind);
  std::string_view before = text.substr(line_start - reach, reach);
  while (!before.empty()) {
    before.remove_suffix(1);
    const size_t start = before.rfind('\n') + 1;
    const std::string_view previous = bare(before.substr(start));
    if (previous.empty() && line.starts_with("[Event ")) return true;
    if (!is_blank_or_comment(previous)) {
      return !previous.ends_with(']') && !starts_with_tag(previous);
    }
    before = before.substr(0, start);
  }
  return true;
}

// The first line from `at` on that starts a game, or else the end of the text.
size_t next_game(const TextBlock& block, size_t at) {
  while (at < block.text().size()) {
    const size_t start = at;
    if (starts_game(block.text(), start, bare(block.take_line(at)))) return start;
  }
  return at;
}

void read(TextBlock& block) {
  GameReader games(block);
  size_t start = block.has_first_data() ? block.first_line() : next_game(block, block.first_line());
  while (start < block.end()) {
    size_t end = start;
    block.take_line(end);
    end = next_game(block, end);
    if (end - start > kLongestGame) {
      block.report(start, fmt::format("the next game's tags are more than {} bytes away; skipped "
                                      "up to them",
                                      kLongestGame));
    } else {
      games.read(start, end);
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
