#include "formats/text/table_cells.h"

#include <algorithm>
#include <boost/token_functions.hpp>

#include "formats/text/score.h"
#include "formats/text/text_block.h"
#include "formats/text/typography.h"

namespace sparsefeed::formats::table {

std::string& RowSplitter::add_cell() {
  if (count_ == cells_.size()) cells_.emplace_back();
  return cells_[count_++];
}

std::span<const std::string> RowSplitter::split(std::string_view line) {
  count_ = 0;
  if (separator_ == ' ') {
    split_at_blanks(line);
  } else {
    // No line has a line end, which so turns escapes off.
    boost::escaped_list_separator<char> take_cell('\n', separator_, '"');
    for (const char* next = line.begin(); take_cell(next, line.end(), add_cell());) {
      std::string& cell = cells_[count_ - 1];
      const std::string_view inner = bare(cell);
      if (inner.size() != cell.size()) cell = std::string(inner);
    }
    --count_;
  }
  return {cells_.data(), count_};
}

void RowSplitter::split_at_blanks(std::string_view line) {
  line = bare(line);
  std::string_view rest = line;
  for (size_t word = 0; word < fen_words_; ++word) chess::take_word(rest);
  add_cell() = line.substr(0, line.size() - rest.size());
  for (std::string_view word; !(word = chess::take_word(rest)).empty();) add_cell() = word;
}

bool is_no_row(std::string_view line, char separator) {
  const auto is_filling = [&](char c) { return c == separator || c == '"' || chess::is_blank(c); };
  if (std::ranges::all_of(line, is_filling)) return true;
  // A spreadsheet quotes a comment that has a separator in it.
  if (line[0] == '"' && line[1] != separator) line.remove_prefix(1);
  if (!is_blank_or_comment(line)) return false;
  // A row may also start with an empty cell, or with a mate or #N/A.
  const std::string_view first = chess::trim(line.substr(0, line.find(separator)));
  const std::string_view value = first.substr(0, first.find('"'));
  return !((is_missing(value) || to_mate(value)) && has_fen(line));
}

bool is_missing(std::string_view cell) {
  if (cell == "–") return true;
  constexpr std::array<std::string_view, 9> kMarks = {"",    "-",    "*",    "?",   "na",
                                                      "n/a", "#n/a", "null", "none"};
  return cell.size() <= 4 &&
         (chess::is_word(cell, "nan") ||
          std::ranges::any_of(kMarks, [&](auto mark) { return chess::is_word(cell, mark); }));
}

std::string to_plain_number(std::string_view cell) {
  // A leading apostrophe keeps a spreadsheet from making a date of 1-0.
  chess::take_prefix(cell, "'");
  std::string number = to_plain_text(cell);
  std::erase(number, ' ');
  std::ranges::replace(number, ',', '.');
  std::ranges::replace(number, 'm', 'M');
  return number;
}

std::string_view first_move(std::string_view cell) { return chess::take_word(cell); }

}  // namespace sparsefeed::formats::table
