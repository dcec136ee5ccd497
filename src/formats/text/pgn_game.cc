#include "formats/text/pgn_game.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "chess/fen.h"
#include "chess/notation.h"
#include "formats/text/notes.h"
#include "formats/text/pgn_tags.h"
#include "formats/text/typography.h"
#include "formats/views.h"
#include "storage/tar.h"

namespace sparsefeed::formats::pgn {
namespace {

using chess::Field;

constexpr int kDeepestVariation = 256;

bool is_chess(std::string_view variant) {
  std::string name;
  for (const char letter : variant) {
    if (chess::is_letter(letter) || chess::is_digit(letter)) name += static_cast<char>(letter | 32);
  }
  constexpr std::array<std::string_view, 9> kNames = {
      "",         "standard",     "normal",        "chess", "fromposition",
      "chess960", "fischerandom", "fischerrandom", "frc"};
  return std::ranges::find(kNames, name) != kNames.end();
}

constexpr bool is_ascii(char letter) { return static_cast<uint8_t>(letter) < 0x80; }

// A word that goes on past ASCII is taken up again, more slowly.
constexpr auto kEndsWord = [] {
  std::array<bool, 256> table{};
  for (int byte = 0; byte < 256; ++byte)
    table[byte] = byte >= 0x80 || chess::is_blank(static_cast<char>(byte));
  for (const char letter : std::string_view("{}()[;$*")) table[letter] = true;
  return table;
}();

// The first of { } [ ] from `at` on, eight letters at a time. It may also stop at one of the last
// few.
size_t find_brace_or_bracket(std::string_view text, size_t at) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const auto zeros_in = [](uint64_t bytes) { return (bytes - kOnes) & ~bytes & kOnes << 7; };
  for (uint64_t letters = 0; at + 8 <= text.size(); at += 8) {
    std::memcpy(&letters, text.data() + at, 8);
    letters |= kOnes * ('{' ^ '[');
    const uint64_t found = zeros_in(letters ^ kOnes * '{') | zeros_in(letters ^ kOnes * '}');
    if (found != 0) return at + std::countr_zero(found) / 8;
  }
  return at;
}

// "!?", "+-" and the like, standing alone, and a rule between games.
bool is_remark(std::string_view word) {
  if (word.empty()) return true;
  if (chess::is_letter(word[0])) return word == "e.p." || word == "ep";
  return word != "--" && word.find_first_not_of("!?+-=/#_~") == std::string_view::npos;
}

}  // namespace

void GameReader::read(size_t begin, size_t end) {
  rest_ = block_.text().substr(begin, end - begin);
  if (!is_blank_or_comment(bare(rest_))) rest_.remove_prefix(talk_before_wrapper(rest_));
  may_nest_ = true;
  forget_game();
  try {
    while (chess::skip_blanks(rest_), !rest_.empty()) {
      if (!read_item()) return block_.note("games left out, which are of another variant");
    }
    if (game_.begun) end_unmarked_game(end == block_.text().size());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kLimit) throw;
    block_.report(item_ - block_.text().data(),
                  fmt::format("{}; skipped up to the next game", error.what()));
  }
}

bool GameReader::read_item() {
  item_ = rest_.data();
  switch (rest_[0]) {
    case '[':
      return skip_wrapper() || read_tag();
    case '{':
      read_comment();
      break;
    case '(':
      skip_variation();
      break;
    case '*':
      rest_.remove_prefix(1);
      end_game(std::nullopt);
      break;
    case '$':
      rest_.remove_prefix(1);
      chess::take_while(rest_, chess::is_digit);
      break;
    case ')':
    case '}':
      fail(ErrorKind::kDamaged, "the {} closes nothing", rest_[0]);
    default:
      // A # is a comment only where a line starts, for it also marks a mate.
      if (is_blank_or_comment(rest_) &&
          (rest_[0] != '#' || !game_.has_moves || *(item_ - 1) == '\n')) {
        if (rest_.starts_with(kLeftOutMember)) block_.note(kLeftOutMembers);
        skip_line();
      } else if (!chess::take_prefix(rest_, kByteOrderMark)) {
        read_word();
      }
  }
  return true;
}

// What stands between one pair of wrappers and the next is the forum's talk.
bool GameReader::skip_wrapper() {
  if (rest_.size() < 5 || (rest_[1] != '/' && rest_[4] != ']')) return false;
  if (take_opening_wrapper(rest_)) {
    block_.note_repair("[pgn] wrappers were passed over");
    return true;
  }
  if (!take_closing_wrapper(rest_)) return false;
  if (game_.begun) end_unmarked_game(/*is_last=*/false);
  for (std::string_view ahead = rest_; !rest_.empty() && !take_opening_wrapper(ahead);)
    ahead = rest_ = rest_.substr(std::min(rest_.find('[', 1), rest_.size()));
  return true;
}

bool GameReader::read_tag() {
  const auto [name, value, is_mended] = take_tag(rest_);
  if (game_.has_moves) {
    fail(ErrorKind::kDamaged, "the tag {} stands among moves", quote({item_, rest_.begin()}));
  }
  if (is_mended) block_.note_repair("tags lacked a quote or a bracket, or ran over several lines");
  if (name == game_.first_tag && game_.has_result_tag && !chess::is_word(name, "result"))
    end_unmarked_game(/*is_last=*/false);

  if (!game_.begun) game_.first_tag = name;
  game_.begun = true;
  if (chess::is_word(name, "fen")) {
    game_.fen = chess::trim(value);
    game_.fen_tag = item_;
  } else if (chess::is_word(name, "result")) {
    game_.has_result_tag = true;
    game_.tagged_result = to_game_result(chess::trim(value));
    if (!game_.tagged_result) game_.tagged_result = to_game_result(to_plain_text(value));
  }
  return !chess::is_word(name, "variant") || is_chess(value);
}

// By the standard a comment ends at the first brace, but some programs nest them. Those that do not
// never have the closing braces to balance.
size_t GameReader::end_of_nested_comment() {
  int depth = 0;
  for (size_t at = 0; may_nest_ && at < rest_.size(); ++at) {
    depth += rest_[at] == '{' ? 1 : rest_[at] == '}' ? -1 : 0;
    if (depth > 0) continue;
    block_.note_repair("comments had others nested in them");
    return at;
  }
  may_nest_ = false;
  return rest_.find('}');
}

std::string_view GameReader::take_comment() {
  size_t end = rest_.find('}');
  if (end == std::string_view::npos) fail(ErrorKind::kDamaged, "a comment is never closed");
  if (rest_.substr(1, end).find('{') != std::string_view::npos) end = end_of_nested_comment();
  const std::string_view comment = rest_.substr(1, end - 1);
  rest_.remove_prefix(end + 1);
  return comment;
}

void GameReader::read_comment() {
  const size_t end = find_brace_or_bracket(rest_, 1);
  const bool is_simple = end < rest_.size() && rest_[end] == '}';
  const std::string_view comment = is_simple ? rest_.substr(1, end - 1) : take_comment();
  if (is_simple) rest_.remove_prefix(end + 1);
  if (game_.begun) scores_.add(comment, entries_.size(), /*has_bracket=*/!is_simple);
}

void GameReader::skip_line() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

void GameReader::skip_variation() {
  int depth = 0;
  do {
    if (rest_.empty()) fail(ErrorKind::kDamaged, "a variation is never closed");
    if (rest_[0] == '{') {
      take_comment();
    } else if (rest_[0] == ';' || (rest_[0] == '%' && *(rest_.data() - 1) == '\n')) {
      skip_line();
    } else {
      depth += rest_[0] == '(' ? 1 : rest_[0] == ')' ? -1 : 0;
      rest_.remove_prefix(1);
    }
    if (depth > kDeepestVariation) {
      fail(ErrorKind::kDamaged, "variations are nested more than {} deep", kDeepestVariation);
    }
  } while (depth > 0);
}

void GameReader::read_word() {
  const std::string_view word = chess::take_while(
      rest_, [](char letter) { return !kEndsWord[static_cast<uint8_t>(letter)]; });
  if (!rest_.empty() && !is_ascii(rest_[0])) return read_typeset_word(word.begin());
  take_word(word);
}

[[gnu::noinline]] void GameReader::read_typeset_word(const char* start) {
  chess::take_while(rest_, [](char letter) {
    return !is_ascii(letter) || !kEndsWord[static_cast<uint8_t>(letter)];
  });
  const std::string_view typeset(start, rest_.begin());
  if (to_game_result(typeset)) return take_word(typeset);
  const std::string plain = to_plain_text(typeset);
  for (std::string_view rest = plain, word; !(word = chess::take_word(rest)).empty();)
    take_word(word);
  block_.note_repair("words had typeset dashes, spaces or symbols");
}

[[gnu::always_inline]] inline void GameReader::take_word(std::string_view word) {
  if (!chess::is_letter(word[0])) {
    if (const std::optional<int> result = to_game_result(word)) return end_game(result);
    // A move number, which may touch its move.
    std::string_view move = word;
    const std::string_view number = chess::take_while(move, chess::is_digit);
    const bool dotted = !chess::take_while(move, [](char c) { return c == '.'; }).empty();
    if (dotted || (move.empty() && word != "0000")) {
      word = move;
      if (!game_.has_moves) game_.first_number = chess::to_integer(number).value_or(1);
    }
    game_.begun = game_.begun || !number.empty();
  }
  if (!is_remark(word)) play(word);
}

// A book that was made of EPD lines may have left their operations in the tag.
chess::Entry GameReader::parse_fen_tag() {
  std::string_view rest = game_.fen;
  for (int field = 0; field < 6; ++field) {
    std::string_view ahead = rest;
    const std::string_view word = chess::take_word(ahead, ';');
    if (word.empty() || (field >= 4 && chess::is_letter(word[0]))) break;
    rest = ahead;
  }
  const bool has_operations = rest.ends_with(';');
  if (has_operations) block_.note_repairs({.punctuation = true});
  return block_.parse_fen(
      game_.fen.substr(0, game_.fen.size() - (has_operations ? rest.size() : 0)));
}

// The FEN waits until it is needed, because a later tag may name a variant that has its own.
chess::Entry& GameReader::next() {
  static const chess::Entry start = chess::parse_fen(chess::kStartFen);
  if (game_.next) return *game_.next;
  const char* const item = std::exchange(item_, game_.fen_tag);
  chess::Entry& entry = game_.next.emplace(game_.fen.empty() ? start : parse_fen_tag());
  item_ = item;
  game_.counts_plies = !entry.missing.has(Field::kPly);
  entry.missing = {Field::kScore};
  return entry;
}

void GameReader::play(std::string_view move) {
  chess::Entry& entry = next();
  chess::Position& position = entry.position;
  if (!game_.has_moves && !game_.counts_plies) {
    entry.ply = chess::ply_at(std::min(game_.first_number, chess::kLargestMoveNumber),
                              position.side_to_move);
  }
  game_.begun = game_.has_moves = true;
  bool respelled = false;
  entry.move = parse_san(position, move, &respelled);
  if (respelled) block_.note_repair(kRespelledMoves);
  entries_.push_back(entry);
  if (entry.move != chess::Move()) {
    position.play(entry.move);
  } else {
    position.side_to_move = ~position.side_to_move;
    position.en_passant = 0;
    ++position.rule50;
  }
  if (entry.ply < UINT16_MAX) ++entry.ply;
}

void GameReader::end_game(std::optional<int> result) {
  if (result && game_.tagged_result && result != game_.tagged_result) {
    fail(ErrorKind::kDamaged, "the result is not the one in the Result tag");
  }
  if (!result) result = game_.tagged_result;
  scores_.give_to(entries_);
  block_.begin_game(entries_);
  for (chess::Entry& entry : entries_) {
    entry.result =
        turn_result(result.value_or(0), entry.position.side_to_move == chess::Color::kBlack);
    if (!result) entry.missing.add(Field::kResult);
    block_.take(entry);
  }
  forget_game();
}

// Only its Result tag vouches for such a game, and only what follows shows that it is whole.
void GameReader::end_unmarked_game(bool is_last) {
  if (game_.has_moves ? is_last || !game_.has_result_tag : is_last && !game_.has_result_tag)
    fail(ErrorKind::kDamaged, "the game ends without 1-0, 0-1, 1/2-1/2 or * (is it cut short?)");
  if (game_.has_moves) {
    block_.note_repair("games had no result after their moves, and took that of their tag");
  } else {
    block_.note("games had tags and no moves");
  }
  end_game(std::nullopt);
}

void GameReader::forget_game() {
  entries_.clear();
  scores_.clear();
  game_ = {};
}

}  // namespace sparsefeed::formats::pgn
