// Rows of a FEN and its labels: CSV and its kin, and what `sparsefeed dump` prints. Damage drops
// the row that it is in.

#include <algorithm>

#include "chess/moves.h"
#include "chess/notation.h"
#include "formats/catalog.h"
#include "formats/text/lines.h"
#include "formats/text/score.h"
#include "formats/text/table_cells.h"
#include "formats/text/typography.h"
#include "formats/views.h"

namespace sparsefeed::formats::table {
namespace {

using chess::Field;

// 1,234 may be over a thousand, or little more than one.
bool may_have_thousands(std::string_view cell) {
  const size_t comma = cell.find(',');
  const int before = chess::to_integer(cell.substr(0, comma)).value_or(0);
  return comma != std::string_view::npos && cell.size() - comma == 4 && before != 0;
}

class RowParser {
 public:
  RowParser(const Layout& layout, TextBlock& block)
      : layout_(layout),
        block_(block),
        splitter_(layout),
        score_view_(block.interpretation().score_view.value_or(layout.score_view)),
        result_view_(block.interpretation().result_view.value_or(layout.result_view)) {}

  // None for a line that is no row.
  std::optional<chess::Entry> parse(std::string_view line) {
    if (is_no_row(bare(line), layout_.separator)) return std::nullopt;
    cells_ = splitter_.split(line);
    // Files that were joined repeat their header.
    const size_t fen = layout_.column(Role::kFen).value_or(0);
    if (fen < cells_.size() && !cells_[fen].empty() && cells_[fen] == layout_.fen_heading)
      return std::nullopt;
    check_width(line);

    chess::Entry entry = parse_fen(cells_[fen]);
    entry.missing = entry.missing | chess::Fields{Field::kMove, Field::kScore, Field::kResult};
    if (layout_.column(Role::kPly)) read_ply(entry);
    if (const auto move = cell(Role::kMove)) read_move(first_move(*move), entry);
    if (const auto score = cell(Role::kScore)) read_score(*score, entry);
    if (const auto mate = cell(Role::kMate)) read_mate(*mate, entry);
    if (const auto result = cell(Role::kResult)) read_result(*result, entry);
    for (const auto& [field, column] : layout_.unread) {
      if (column < cells_.size() && !is_missing(cells_[column]))
        block_.suspect(field, cells_[column]);
    }
    return entry;
  }

 private:
  chess::Entry parse_fen(const std::string& text) {
    const bool is_typeset = std::ranges::any_of(text, [](uint8_t byte) { return byte >= 0x80; });
    return is_typeset ? block_.parse_fen(to_plain_text(text)) : block_.parse_fen(text);
  }

  void check_width(std::string_view line) const {
    const size_t needed = std::ranges::max(layout_.columns).value_or(0) + 1;
    const auto beyond = cells_.subspan(std::min(layout_.width, cells_.size()));
    if (cells_.size() < needed || !std::ranges::all_of(beyond, &std::string::empty)) {
      fail(ErrorKind::kDamaged, "{} has {} cell(s), and the table has {} columns",
           quote(bare(line)), cells_.size(), layout_.width);
    }
  }

  std::optional<std::string_view> cell(Role role) const {
    const std::optional<size_t> column = layout_.column(role);
    if (!column || is_missing(cells_[*column])) return std::nullopt;
    return cells_[*column];
  }

  void read_ply(chess::Entry& entry) const {
    entry.ply = 0;
    entry.missing.add(Field::kPly);
    const std::optional<std::string_view> text = cell(Role::kPly);
    if (!text) return;
    const double ply = to_real(to_plain_number(*text)).value_or(-1);
    if (ply < 0 || ply > UINT16_MAX || ply != static_cast<int>(ply))
      fail(ErrorKind::kDamaged, "the ply is {}, not a number from 0 to 65535", quote(*text));
    entry.ply = static_cast<uint16_t>(ply);
    entry.missing.remove(Field::kPly);
  }

  // As in the binary formats, a move by its squares need only fit the board.
  static void read_move(std::string_view text, chess::Entry& entry) {
    entry.missing.remove(Field::kMove);
    if (text == "0000" || text == "0") return;  // a spreadsheet takes it for a number
    const auto is_square = [&](size_t at) {
      return text[at] >= 'a' && text[at] <= 'h' && chess::is_digit(text[at + 1]);
    };
    if ((text.size() == 4 || (text.size() == 5 && chess::is_letter(text[4]))) && is_square(0) &&
        is_square(2)) {
      entry.move = chess::parse_uci(entry.position, text);
      if (fits(entry.position, entry.move)) return;
    }
    entry.move = chess::parse_san(entry.position, text);
  }

  void read_score(std::string_view text, chess::Entry& entry) {
    if (may_have_thousands(text)) {
      fail(ErrorKind::kMismatch,
           "the comma in the score {} may mark thousands or a fraction; save the numbers without "
           "separators for thousands, or with a decimal point",
           quote(text));
    }
    std::string number = to_plain_number(text);
    // pandas writes whole numbers so in a column with gaps.
    if (number.starts_with('#') && number.ends_with(".0")) number.resize(number.size() - 2);
    read_score_into(entry, number, is_turned(score_view_, entry.position), block_);
  }

  static bool has_mate_in_one(const chess::Position& position) {
    return std::ranges::any_of(legal_moves(position), [&](chess::Move move) {
      chess::Position after = position;
      after.play(move);
      return after.in_check() && legal_moves(after).empty();
    });
  }

  // Many tables say "no mate" with 0 or False. A mate in 0 has no score beside it, and no move.
  void read_mate(std::string_view text, chess::Entry& entry) {
    if (chess::is_word(text, "false")) return;
    const std::optional<double> moves = to_real(to_plain_number(text));
    if (moves == 0 && (cell(Role::kScore) || !legal_moves(entry.position).empty())) return;
    if (!moves && !to_mate(to_plain_number(text))) {
      fail(ErrorKind::kDamaged,
           "the mate {} is not a number of moves; rename its column to leave it out", quote(text));
    }
    if (moves == 1 && cell(Role::kScore) && !is_turned(score_view_, entry.position) &&
        !has_mate_in_one(entry.position)) {
      fail(ErrorKind::kMismatch,
           "the mate is 1, but no move mates, so the column may say only whether there is a mate; "
           "rename it to leave it out, or check score_view");
    }
    read_score((moves ? "#" : "") + std::string(text), entry);
  }

  void read_result(std::string_view text, chess::Entry& entry) {
    const std::string number = to_plain_number(text);
    std::optional<int> result;
    if (layout_.result_scale == ResultScale::kZeroToOne) {
      result = to_result(number, block_);
    } else if (const std::optional<double> value = to_real(number)) {
      const double centred = *value - (layout_.result_scale == ResultScale::kZeroToTwo ? 1 : 0);
      if (centred == -1 || centred == 0 || centred == 1) result = static_cast<int>(centred);
    }
    if (!result) {
      constexpr std::array kValues = {"0, 0.5 or 1", "-1, 0 or 1", "0, 1 or 2"};
      fail(ErrorKind::kDamaged, "the result {} is not {}, as those of the first rows are",
           quote(text), kValues.at(static_cast<size_t>(layout_.result_scale)));
    }
    if (layout_.is_scale_guessed)
      block_.note(
          "results were read as 0 for a loss and 1 for a win: the first rows have no other");
    entry.result = turn_result(*result, is_turned(result_view_, entry.position));
    entry.missing.remove(Field::kResult);
  }

  const Layout& layout_;
  TextBlock& block_;
  RowSplitter splitter_;
  View score_view_;
  View result_view_;
  std::span<const std::string> cells_;
};

void read(TextBlock& block) {
  std::optional<Layout> own;
  const Layout& layout = block.source().layout != nullptr
                             ? *block.source().layout
                             : own.emplace(Layout::of(*block.source().file));
  RowParser parser(layout, block);
  block.mark_as_new();
  for_each_line(block, kLongestLine, [&](size_t start, std::string_view line) {
    if (block.offset_of(start) < layout.first_row) return;
    if (std::optional<chess::Entry> entry = parser.parse(line)) block.take(*entry);
  });
}

// The layout says where the titles end.
constexpr TextBlock::Rules kRules = {.look_ahead = kLongestLine + 2, .shortest_entry = 48};

}  // namespace

const Format& format() {
  static const Format format{.name = "table",
                             .extensions = {".csv", ".tsv", ".txt"},
                             .optional_fields = chess::Fields::all(),
                             .is_text = true,
                             .open_views = {Field::kScore, Field::kResult},
                             .read = read_text<table::format, read, kRules>,
                             .next_index_entry = count_lines};
  return format;
}

}  // namespace sparsefeed::formats::table
