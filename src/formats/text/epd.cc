// Lines of a position and operations, with the habits of Texel tuning sets for the result.

#include <algorithm>

#include "chess/fen.h"
#include "chess/moves.h"
#include "chess/notation.h"
#include "formats/catalog.h"
#include "formats/text/lines.h"
#include "formats/text/notes.h"
#include "formats/text/score.h"
#include "formats/text/typography.h"
#include "formats/views.h"

namespace sparsefeed::formats::epd {
namespace {

using chess::Field;

constexpr std::array<std::string_view, 3> kResults = {"0-1", "1/2-1/2", "1-0"};

constexpr std::array<std::string_view, 6> kUsualNames = {"c9", "ce", "bm", "sm", "hmvc", "fmvn"};

[[gnu::noinline]] bool starts_something_else(std::string_view word) {
  constexpr std::array<std::string_view, 8> kWords = {"c9",   "ce",  "bm",  "hmvc",
                                                      "fmvn", "1.0", "0.5", "0.0"};
  return std::ranges::count(kWords, word) + std::ranges::count(kResults, word) > 0 || has_fen(word);
}

bool could_be_result(std::string_view text) {
  return text.size() >= 3 && (text[0] == '0' || text[0] == '1') && !chess::is_digit(text[1]);
}

// Comments hold anything, so a whole number or one that could be a score in pawns is no result.
bool is_result_in_comment(std::string_view text) {
  return is_result(text) || text == "1.000" || text == "0.500" || text == "0.000" ||
         text == "1.000000" || text == "0.500000" || text == "0.000000";
}

bool is_named_like_score(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return name == "cp" || name == "dm" || (name.size() >= 4 && (has("eval") || has("score")));
}

// A comment such as "+0.35" or "score -20".
bool reads_like_score(std::string_view text) {
  if (is_named_like_score(chess::take_while(text, chess::is_letter)))
    text = text.substr(text.empty() ? 0 : 1);
  const std::optional<WrittenScore> score = take_score(text);
  return score && score->has_sign && (text.empty() || text[0] == '/');
}

// "00:01", a solver's time.
bool is_time(std::string_view word) {
  return !word.empty() && chess::is_digit(word[0]) && word.find(':') != std::string_view::npos &&
         word.find_first_not_of("0123456789:.") == std::string_view::npos;
}

chess::Entry take_position(std::string_view& rest, TextBlock& block) {
  const std::string_view line = rest;
  const auto word = [&] { return chess::take_word(rest, ';'); };
  std::array<std::string_view, 6> fields = {word(), word(), word(), word()};
  if (fields[3].empty()) {
    fail(ErrorKind::kDamaged, "{} does not start with four FEN fields", quote(line));
  }
  const auto is_clock = [&](std::string_view& field) {
    chess::skip_blanks(rest);
    return !rest.empty() && chess::is_digit(rest[0]) && chess::to_integer(field = word());
  };
  const std::string_view after_position = rest;
  const bool has_clocks = is_clock(fields[4]) && is_clock(fields[5]);
  if (!has_clocks) rest = after_position;
  return block.parse_fen_fields(std::span(fields).first(has_clocks ? 6 : 4));
}

class LineParser {
 public:
  // It reads what follows the position.
  LineParser(std::string_view rest, TextBlock& block, chess::Entry& entry)
      : rest_(rest), block_(block), entry_(entry) {}

  [[gnu::flatten]] void parse() {
    while (skip_separators(), !rest_.empty()) {
      if (has_mate_ && !starts_something_else(peek_word())) {
        skip_remark();
      } else if (chess::is_letter(rest_[0])) {
        read_operation();
      } else {
        read_loose_result();
      }
    }
    if (has_asides_) weigh_asides();
  }

 private:
  void skip_separators() {
    chess::take_while(rest_, [](char letter) { return letter == ';' || chess::is_blank(letter); });
  }

  // Empty at a semicolon.
  std::string_view take_word() { return chess::take_word(rest_, ';'); }

  std::string_view peek_word() const {
    std::string_view rest = rest_;
    return chess::take_word(rest, ';');
  }

  // Collections of mates have times, lines and remarks after the mate.
  void skip_remark() {
    if (rest_[0] == '[') return read_loose_result();
    while (chess::skip_blanks(rest_), !rest_.empty() && rest_[0] != ';') take_operand();
  }

  // What is between the first letter and `closer`.
  std::string_view take_enclosed(char closer) {
    const size_t end = rest_.find(closer, 1);
    if (end == std::string_view::npos) {
      fail(ErrorKind::kDamaged, "{} has no closing {}", quote(rest_), closer);
    }
    const std::string_view inside = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return chess::trim(inside);
  }

  std::string_view take_operand() {
    chess::skip_blanks(rest_);
    return rest_.starts_with('"') ? take_enclosed('"') : take_word();
  }

  bool set_result(std::string_view text) {
    std::optional<int> result = to_result(text, block_);
    if (!result) result = to_result(to_plain_text(text), block_);
    if (!result) return false;
    const bool turned =
        is_turned(block_.interpretation().result_view.value_or(View::kWhite), entry_.position);
    if (!entry_.missing.has(Field::kResult) && entry_.result != turn_result(*result, turned)) {
      fail(ErrorKind::kDamaged, "it has two results, which differ");
    }
    entry_.result = turn_result(*result, turned);
    entry_.missing.remove(Field::kResult);
    return true;
  }

  // In brackets, in quotes, or bare. A bare whole number could be anything.
  void read_loose_result() {
    const bool bracketed = rest_[0] == '[';
    const std::string_view text = bracketed ? take_enclosed(']') : take_operand();
    if ((!bracketed && chess::to_integer(text)) || !set_result(text)) {
      if (is_time(text)) return block_.mark_as_new();
      fail(ErrorKind::kDamaged, "{} is neither an operation nor a result", quote(text));
    }
    // Nobody knows whose view the score is that some sets put after the bracket.
    if (bracketed && chess::to_integer(peek_word())) take_word();
  }

  static int to_count(std::string_view name, std::string_view text, int largest) {
    const int value = chess::to_integer(text).value_or(-1);
    if (value < 0 || value > largest) {
      fail(ErrorKind::kDamaged, "{} is {}, not a number from 0 to {}", name, quote(text), largest);
    }
    return value;
  }

  // Reads `name` and a space, if they come next.
  bool take_name(std::string_view name) {
    if (rest_.size() <= name.size() || !rest_.starts_with(name) || rest_[name.size()] != ' ')
      return false;
    rest_.remove_prefix(name.size() + 1);
    return true;
  }

  // The usual ones are quicker to recognize than to cut out and look up.
  void read_operation() {
#pragma GCC unroll 6
    for (const std::string_view name : kUsualNames) {
      if (!take_name(name)) continue;
      read_operands(name);
      return;
    }
    const std::string_view name = take_word();
    if (!std::ranges::all_of(name, chess::is_name_letter)) {
      fail(ErrorKind::kDamaged, "{} is not the name of an operation", quote(name));
    }
    if (name[0] < 'a') return read_in_capitals(name);
    const std::string_view operand = read_operands(name);
    const bool is_comment = name.size() == 2 && name[0] == 'c' && chess::is_digit(name[1]);
    if (entry_.missing.has(Field::kResult) && could_be_result(operand))
      consider_as_result(name, operand, is_comment);
    if (entry_.missing.has(Field::kScore) &&
        (is_comment ? reads_like_score(operand) : is_named_like_score(name))) {
      set_aside(unread_score_, {name.begin(), rest_.begin()});
    }
  }

  [[gnu::noinline]] void read_in_capitals(std::string_view written) {
    std::string name(written);
    std::ranges::transform(name, name.begin(), chess::to_lower);
    const chess::Fields missing = entry_.missing;
    const std::string_view operand = read_operands(name);
    if (entry_.missing != missing) block_.mark_as_new();
    if ((name == "c1" || name == "c2") && is_result_in_comment(operand))
      set_aside(commented_result_, operand);
  }

  [[gnu::noinline]] void consider_as_result(std::string_view name, std::string_view operand,
                                            bool is_comment) {
    if ((name == "c1" || name == "c2") && is_result_in_comment(operand)) {
      set_aside(commented_result_, operand);
    } else if (is_result(operand) && (is_comment || !to_real(operand) || name == "result")) {
      set_aside(unread_result_, {name.begin(), rest_.begin()});
    }
  }

  void set_aside(std::string_view& place, std::string_view text) {
    place = text;
    has_asides_ = true;
  }

  // They count only where the line has nothing better.
  [[gnu::noinline]] void weigh_asides() {
    if (entry_.missing.has(Field::kResult) && !commented_result_.empty()) {
      set_result(commented_result_);
      block_.mark_as_new();
    }
    if (entry_.missing.has(Field::kResult) && !unread_result_.empty())
      block_.suspect(Field::kResult, unread_result_);
    if (entry_.missing.has(Field::kScore) && !unread_score_.empty())
      block_.suspect(Field::kScore, unread_score_);
  }

  void skip_operands() {
    while (chess::skip_blanks(rest_), !rest_.empty() && rest_[0] != ';' && rest_[0] != '[') {
      const bool quoted = rest_[0] == '"';
      if (const std::string_view more = take_operand(); !quoted && starts_something_else(more)) {
        fail(ErrorKind::kDamaged, "a semicolon or a line end is missing before {}", quote(more));
      }
    }
  }

  void read_move(std::string_view text) {
    bool respelled = false;
    entry_.move = chess::parse_san(entry_.position, text, &respelled);
    entry_.missing.remove(Field::kMove);
    if (respelled) block_.note_repair(kRespelledMoves);
  }

  // Returns the first.
  std::string_view read_operands(std::string_view name) {
    const std::string_view operand = take_operand();
    if (!chess::take_prefix(rest_, ";")) skip_operands();

    if (name == "c9") {
      // It is a result only by habit, and may hold anything.
      set_result(operand);
    } else if (name == "ce") {
      const View view = block_.interpretation().score_view.value_or(View::kSideToMove);
      read_score_into(entry_, operand, is_turned(view, entry_.position), block_);
    } else if (name == "bm" && operand.starts_with('#')) {
      has_mate_ = true;
      read_score_into(entry_, operand, /*turned=*/false, block_);
    } else if (name == "bm" ||
               ((name == "sm" || name == "pm") && entry_.missing.has(Field::kMove))) {
      read_move(operand);
    } else if (name == "hmvc") {
      entry_.position.rule50 = static_cast<uint8_t>(to_count(name, operand, UINT8_MAX));
    } else if (name == "fmvn") {
      entry_.ply = chess::ply_at(to_count(name, operand, chess::kLargestMoveNumber),
                                 entry_.position.side_to_move);
      entry_.missing.remove(Field::kPly);
    }
    return operand;
  }

  std::string_view rest_;
  TextBlock& block_;
  chess::Entry& entry_;
  bool has_mate_ = false;
  bool has_asides_ = false;
  std::string_view commented_result_;
  std::string_view unread_result_;
  std::string_view unread_score_;
};

chess::Entry parse_line(std::string_view line, TextBlock& block) {
  chess::Entry entry = take_position(line, block);
  entry.missing = entry.missing | chess::Fields{Field::kMove, Field::kScore, Field::kResult};
  LineParser(line, block, entry).parse();
  return entry;
}

void read(TextBlock& block) { read_lines(block, parse_line); }

class EpdWriter final : public Writer {
 public:
  using Writer::Writer;

  void add(chess::Entry entry) override {
    chess::Position& position = entry.position;
    position.drop_idle_en_passant();
    line_.clear();
    append_position(position, line_);
    const auto out = std::back_inserter(line_);
    if (!entry.missing.has(Field::kPly)) {
      fmt::format_to(out, " hmvc {}; fmvn {};", position.rule50, move_number(entry));
    } else if (position.rule50 != 0) {
      fmt::format_to(out, " hmvc {};", position.rule50);
    }
    if (fits(position, entry.move) && is_legal(position, entry.move)) {
      fmt::format_to(out, " sm {};", to_san(position, entry.move));
    } else {
      drop_move(entry);
    }
    if (!entry.missing.has(Field::kScore)) fmt::format_to(out, " ce {};", movers_score(entry));
    if (!entry.missing.has(Field::kResult)) {
      const bool black = position.side_to_move == chess::Color::kBlack;
      fmt::format_to(out, " c9 \"{}\";", kResults[turn_result(entry.result, black) + 1]);
    }
    line_ += '\n';
    put(line_.data(), line_.size());
  }

 private:
  std::string line_;
};

}  // namespace

const Format& format() {
  static const Format format{.name = "epd",
                             .extensions = {".epd", ".book", ".txt"},
                             .optional_fields = chess::Fields::all(),
                             .is_text = true,
                             .open_views = {Field::kScore, Field::kResult},
                             .read = read_text<epd::format, read, kLineRules>,
                             .next_index_entry = count_lines,
                             .make_writer = make_writer<EpdWriter>};
  return format;
}

}  // namespace sparsefeed::formats::epd
