// Lines of a position and operations, with the habits of Texel tuning sets for the result.

#include <algorithm>

#include "chess/fen.h"
#include "chess/moves.h"
#include "chess/notation.h"
#include "formats/catalog.h"
#include "formats/text/lines.h"
#include "formats/views.h"

namespace sparsefeed::formats::epd {
namespace {

using chess::Field;

constexpr std::array<std::string_view, 3> kResults = {"0-1", "1/2-1/2", "1-0"};

[[gnu::noinline]] bool starts_something_else(std::string_view word) {
  constexpr std::array<std::string_view, 8> kWords = {"c9",   "ce",  "bm",  "hmvc",
                                                      "fmvn", "1.0", "0.5", "0.0"};
  return std::ranges::count(kWords, word) + std::ranges::count(kResults, word) > 0 || has_fen(word);
}

chess::Entry take_position(std::string_view& rest) {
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
  return chess::parse_fen_fields(std::span(fields).first(has_clocks ? 6 : 4));
}

class LineParser {
 public:
  // It reads what follows the position.
  LineParser(std::string_view rest, TextBlock& block, chess::Entry& entry)
      : rest_(rest), block_(block), entry_(entry) {}

  [[gnu::flatten]] void parse() {
    while (skip_separators(), !rest_.empty()) {
      if (chess::is_letter(rest_[0])) {
        read_operation();
      } else {
        read_loose_result();
      }
    }
  }

 private:
  void skip_separators() {
    chess::take_while(rest_, [](char letter) { return letter == ';' || chess::is_blank(letter); });
  }

  // Empty at a semicolon.
  std::string_view take_word() { return chess::take_word(rest_, ';'); }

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
    const std::optional<int> result = to_result(text, block_);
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
      fail(ErrorKind::kDamaged, "{} is neither an operation nor a result", quote(text));
    }
    // Nobody knows whose view the score is that some sets put after the bracket.
    if (const std::string_view before = rest_; !bracketed || !chess::to_integer(take_word())) {
      rest_ = before;
    }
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
    if (take_name("c9")) return read_operands("c9");
    if (take_name("ce")) return read_operands("ce");
    if (take_name("bm")) return read_operands("bm");
    if (take_name("sm")) return read_operands("sm");
    if (take_name("hmvc")) return read_operands("hmvc");
    if (take_name("fmvn")) return read_operands("fmvn");
    const std::string_view name = take_word();
    if (!std::ranges::all_of(name, chess::is_name_letter)) {
      fail(ErrorKind::kDamaged, "{} is not the name of an operation", quote(name));
    }
    read_operands(name);
  }

  void skip_operands() {
    while (chess::skip_blanks(rest_), !rest_.empty() && rest_[0] != ';' && rest_[0] != '[') {
      const bool quoted = rest_[0] == '"';
      if (const std::string_view more = take_operand(); !quoted && starts_something_else(more)) {
        fail(ErrorKind::kDamaged, "a semicolon or a line end is missing before {}", quote(more));
      }
    }
  }

  void read_operands(std::string_view name) {
    const std::string_view operand = take_operand();
    if (!chess::take_prefix(rest_, ";")) skip_operands();

    if (name == "c9") {
      // It is a result only by habit, and may hold anything.
      set_result(operand);
    } else if (name == "ce") {
      const View view = block_.interpretation().score_view.value_or(View::kSideToMove);
      entry_.score = turn_score(to_score(operand, block_), is_turned(view, entry_.position));
      entry_.missing.remove(Field::kScore);
    } else if (name == "bm" ||
               ((name == "sm" || name == "pm") && entry_.missing.has(Field::kMove))) {
      entry_.move = chess::parse_san(entry_.position, operand);
      entry_.missing.remove(Field::kMove);
    } else if (name == "hmvc") {
      entry_.position.rule50 = static_cast<uint8_t>(to_count(name, operand, UINT8_MAX));
    } else if (name == "fmvn") {
      entry_.ply = chess::ply_at(to_count(name, operand, chess::kLargestMoveNumber),
                                 entry_.position.side_to_move);
      entry_.missing.remove(Field::kPly);
    }
  }

  std::string_view rest_;
  TextBlock& block_;
  chess::Entry& entry_;
};

chess::Entry parse_line(std::string_view line, TextBlock& block) {
  chess::Entry entry = take_position(line);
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
