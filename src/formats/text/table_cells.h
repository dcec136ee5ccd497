// The cells of a table's rows, as spreadsheets and scripts write them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/table_layout.h"

namespace sparsefeed::formats::table {

// Cuts lines into cells, without their quotes and outer blanks. It is kept only for its memory.
class RowSplitter {
 public:
  explicit RowSplitter(const Layout& layout)
      : separator_(layout.separator), fen_words_(layout.fen_words) {}

  // The cells last until the next call.
  std::span<const std::string> split(std::string_view line);

 private:
  std::string& add_cell();
  void split_at_blanks(std::string_view line);

  char separator_;
  size_t fen_words_;
  std::vector<std::string> cells_;
  size_t count_ = 0;
};

// A blank line, a comment, or nothing but separators. The line is bare.
bool is_no_row(std::string_view line, char separator);

// Empty, or a mark such as - or NaN.
bool is_missing(std::string_view cell);

// With a point for a decimal comma, and ASCII for typeset signs.
std::string to_plain_number(std::string_view cell);

// Of a line of moves.
std::string_view first_move(std::string_view cell);

}  // namespace sparsefeed::formats::table
