#include "formats/text/pgn_game.h"

#include <algorithm>
#include <utility>

#include "chess/fen.h"
#include "chess/notation.h"
#include "formats/text/evaluation.h"
#include "formats/views.h"

namespace sparsefeed::formats::pgn {
namespace {

using chess::Field;

constexpr int kDeepestVariation = 256;

// For White.
std::optional<int> to_result(std::string_view text) {
  if (text == "1-0") return 1;
  if (text == "0-1") return -1;
  // The last two are the sign for a half in UTF-8 and in Latin-1.
  if (text == "1/2-1/2" || text == "1/2" || text == "\xc2\xbd-\xc2\xbd" || text == "\xbd-\xbd") {
    return 0;
  }
  return std::nullopt;
}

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

constexpr auto kEndsWord = [] {
  std::array<bool, 256> table{};
  for (int byte = 0; byte < 256; ++byte) table[byte] = chess::is_blank(static_cast<char>(byte));
  for (const char letter : std::string_view("{}()[;$*")) table[letter] = true;
  return table;
}();

// "!?", "+-" and the like, standing alone.
bool is_remark(std::string_view word) {
  return word == "e.p." ||
         (word != "--" && word.find_first_not_of("!?+-=/#") == std::string_view::npos);
}

}  // namespace

bool starts_with_tag(std::string_view text) {
  text = text.substr(0, 256);
  if (!chess::take_prefix(text, "[")) return false;
  chess::skip_blanks(text);
  const bool named = !chess::take_while(text, chess::is_name_letter).empty();
  chess::skip_blanks(text);
  return named && text.starts_with('"');
}

void GameReader::read(size_t begin, size_t end) {
  rest_ = block_.text().substr(begin, end - begin);
  game_ = {};
  entries_.clear();
  try {
    while (chess::skip_blanks(rest_), !rest_.empty()) {
      if (!read_item()) return block_.note("games left out, which are of another variant");
    }
    if (game_.begun) {
      fail(ErrorKind::kDamaged, "the game ends without 1-0, 0-1, 1/2-1/2 or * (is it cut short?)");
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kLimit) throw;
    block_.report(item_ - block_.text().data(),
                  fmt::format("{}; skipped up to the next game's tags", error.what()));
  }
}

bool GameReader::read_item() {
  item_ = rest_.data();
  switch (rest_[0]) {
    case '[':
      return read_tag();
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
        skip_line();
      } else if (!chess::take_prefix(rest_, kByteOrderMark)) {
        read_word();
      }
  }
  return true;
}

bool GameReader::read_tag() {
  const auto line = [&] { return chess::trim(rest_.substr(0, rest_.find('\n'))); };
  if (!starts_with_tag(rest_)) fail(ErrorKind::kDamaged, "{} is not a tag", quote(line()));
  if (game_.has_moves) fail(ErrorKind::kDamaged, "the tag {} stands among moves", quote(line()));
  const size_t opening = rest_.find('"');
  const std::string_view name = chess::trim(rest_.substr(1, opening - 1));

  // Quotes within a value often come unescaped, so it ends at the one that a bracket follows.
  std::string_view after = rest_.substr(opening + 1);
  const std::string_view value_and_after = after;
  std::string_view value;
  while (true) {
    chess::take_while(after, [](char letter) { return letter != '"' && letter != '\n'; });
    value = value_and_after.substr(0, value_and_after.size() - after.size());
    if (!chess::take_prefix(after, "\"")) {
      fail(ErrorKind::kDamaged, "the tag {} is not closed", quote(line()));
    }
    chess::take_while(after, [](char letter) { return letter == ' ' || letter == '\t'; });
    if (!chess::take_prefix(after, "]")) continue;
    if (!value.ends_with('\\') || after.empty() || after[0] == '\n' || after[0] == '\r') break;
  }
  rest_ = after;

  game_.begun = true;
  if (name == "FEN") {
    game_.fen = chess::trim(value);
    game_.fen_tag = item_;
    game_.next.reset();
  } else if (name == "Result") {
    game_.tagged_result = to_result(chess::trim(value));
  }
  return name != "Variant" || is_chess(value);
}

std::string_view GameReader::take_comment() {
  const size_t end = rest_.find('}');
  if (end == std::string_view::npos) fail(ErrorKind::kDamaged, "a comment is never closed");
  const std::string_view comment = rest_.substr(1, end - 1);
  rest_.remove_prefix(end + 1);
  return comment;
}

void GameReader::read_comment() {
  const std::string_view comment = take_comment();
  if (!game_.begun) return;
  const auto attach = [&](const std::optional<Evaluation>& evaluation, chess::Entry& entry) {
    if (!evaluation || !entry.missing.has(Field::kScore)) return;
    entry.score = static_cast<int16_t>(evaluation->score);
    entry.missing.remove(Field::kScore);
    if (evaluation->note != nullptr) block_.note(evaluation->note);
  };
  // The mover's score is of the position before the move. A tag with White's is of the one after.
  const std::optional<View> view = block_.interpretation().score_view;
  if (!entries_.empty()) {
    chess::Entry& before = entries_.back();
    const bool turned = is_turned(view.value_or(View::kSideToMove), before.position);
    attach(engine_evaluation(comment, turned), before);
    if (view == View::kSideToMove) attach(tagged_evaluation(comment, false), before);
  }
  if (view == View::kSideToMove) return;
  chess::Entry& after = next();
  attach(tagged_evaluation(comment, is_turned(View::kWhite, after.position)), after);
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
  std::string_view word = chess::take_while(
      rest_, [](char letter) { return !kEndsWord[static_cast<uint8_t>(letter)]; });
  if (!chess::is_letter(word[0])) {
    if (const std::optional<int> result = to_result(word)) return end_game(result);
    // A move number, which may touch its move.
    std::string_view move = word;
    const std::string_view number = chess::take_while(move, chess::is_digit);
    const bool dotted = !chess::take_while(move, [](char c) { return c == '.'; }).empty();
    if (dotted || (move.empty() && word != "0000")) {
      word = move;
      if (!game_.has_moves) game_.first_number = chess::to_integer(number).value_or(1);
    }
    game_.begun = true;
  }
  if (!is_remark(word)) play(word);
}

// The FEN waits until it is needed, because a later tag may name a variant that has its own.
chess::Entry& GameReader::next() {
  static const chess::Entry start = chess::parse_fen(chess::kStartFen);
  if (game_.next) return *game_.next;
  const char* const item = std::exchange(item_, game_.fen_tag);
  chess::Entry& entry = game_.next.emplace(game_.fen.empty() ? start : chess::parse_fen(game_.fen));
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
  entry.move = parse_san(position, move);
  entries_.push_back(entry);
  if (entry.move != chess::Move()) {
    position.play(entry.move);
  } else {
    position.side_to_move = ~position.side_to_move;
    position.en_passant = 0;
    ++position.rule50;
  }
  entry.score = 0;
  entry.missing = {Field::kScore};
  if (entry.ply < UINT16_MAX) ++entry.ply;
}

void GameReader::end_game(std::optional<int> result) {
  if (result && game_.tagged_result && result != game_.tagged_result) {
    fail(ErrorKind::kDamaged, "the result is not the one in the Result tag");
  }
  if (!result) result = game_.tagged_result;
  block_.begin_game(entries_);
  for (chess::Entry& entry : entries_) {
    entry.result =
        turn_result(result.value_or(0), entry.position.side_to_move == chess::Color::kBlack);
    if (!result) entry.missing.add(Field::kResult);
    block_.take(entry);
  }
  entries_.clear();
  game_ = {};
}

}  // namespace sparsefeed::formats::pgn
