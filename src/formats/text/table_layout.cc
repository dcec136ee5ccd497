#include "formats/text/table_layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "chess/notation.h"
#include "formats/text/lines.h"
#include "formats/text/score.h"
#include "formats/text/table_cells.h"

namespace sparsefeed::formats::table {
namespace {

using Row = std::vector<std::string>;

constexpr std::string_view kSeparators = "\t,;| ";
constexpr std::array<std::string_view, 5> kSeparatorNames = {"tabs", "commas", "semicolons", "bars",
                                                             "spaces"};
constexpr std::array<std::string_view, 6> kRoleNames = {"fen",  "move", "score",
                                                        "mate", "ply",  "result"};
constexpr size_t kMostColumns = 256;

constexpr size_t index(Role role) { return static_cast<size_t>(role); }

// What a column's heading says. Headings are compared in lower case, by their letters and digits.
struct Heading {
  std::optional<Role> role;
  std::optional<View> view;
};

// clang-format off
constexpr auto kHeadings = std::to_array<std::pair<std::string_view, Role>>({
    {"fen", Role::kFen}, {"epd", Role::kFen}, {"position", Role::kFen},
    {"move", Role::kMove}, {"moves", Role::kMove}, {"bm", Role::kMove}, {"uci", Role::kMove},
    {"san", Role::kMove}, {"line", Role::kMove}, {"pv", Role::kMove},
    {"score", Role::kScore}, {"eval", Role::kScore}, {"evaluation", Role::kScore},
    {"cp", Role::kScore}, {"ce", Role::kScore}, {"centipawn", Role::kScore},
    {"centipawns", Role::kScore},
    {"mate", Role::kMate}, {"matein", Role::kMate},
    {"ply", Role::kPly},
    {"result", Role::kResult}, {"outcome", Role::kResult}, {"wdl", Role::kResult}});

// Words that may stand before or after those.
constexpr auto kQualifiers = std::to_array<std::pair<std::string_view, std::optional<View>>>({
    {"white", View::kWhite}, {"stm", View::kSideToMove}, {"sidetomove", View::kSideToMove},
    {"mover", View::kSideToMove}, {"best", {}}, {"game", {}}, {"engine", {}}, {"stockfish", {}},
    {"sf", {}}, {"search", {}}, {"pov", {}}, {"cp", {}}, {"uci", {}}, {"san", {}}, {"pawns", {}}});
// clang-format on

Heading to_heading(std::string_view cell) {
  std::string letters;
  for (const char letter : cell.substr(0, 64)) {
    if (chess::is_letter(letter) || chess::is_digit(letter)) letters += chess::to_lower(letter);
  }
  std::optional<View> view;
  for (std::string_view name = letters;;) {
    for (const auto& [known, role] : kHeadings) {
      if (name == known) return {role, view};
    }
    const auto* qualifier = std::ranges::find_if(kQualifiers, [&](const auto& each) {
      return name.starts_with(each.first) || name.ends_with(each.first);
    });
    if (qualifier == kQualifiers.end()) return {};
    if (qualifier->second) view = qualifier->second;
    if (!chess::take_prefix(name, qualifier->first)) name.remove_suffix(qualifier->first.size());
  }
}

// By its shape alone: a board, a side to move, and no more than four further fields.
bool is_fen(std::string_view cell) {
  const std::string_view board = chess::take_word(cell);
  const std::string_view side = chess::take_word(cell);
  const auto in_board = [](char c) { return c == '/' || chess::is_name_letter(c); };
  if (std::ranges::count(board, '/') < 7 || !std::ranges::all_of(board, in_board) ||
      side.size() != 1 || cell.find_first_of(",;|") != std::string_view::npos) {
    return false;
  }
  for (int field = 0; field < 4; ++field) chess::take_word(cell);
  return cell.empty();
}

// What the cells of one column look like. A few may be damaged.
struct Column {
  void add(std::string_view cell) {
    if (is_missing(cell)) return;
    ++cells;
    fens += is_fen(cell) ? 1 : 0;
    moves += cell != "0-0" && chess::looks_like_move(first_move(cell)) ? 1 : 0;
    const std::string text = to_plain_number(cell);
    const std::optional<double> number = to_real(text);
    numbers += number || to_mate(text) ? 1 : 0;
    spelled_results += !number && is_result(text) ? 1 : 0;
    if (!number) return;
    counts_up += previous && *number == *previous + 1 ? 1 : 0;
    previous = number;
    minus_ones += *number == -1 ? 1 : 0;
    twos += *number == 2 ? 1 : 0;
    if (*number < 0 || *number > 1) return;
    ++shares;
    decimals += text.find('.') != std::string::npos ? 1 : 0;
  }

  bool mostly(size_t count) const { return cells > 0 && 4 * count >= 3 * cells; }
  bool has_moves() const { return mostly(moves); }
  // It is better to report the other cells than to pass over the column.
  bool has_numbers() const { return numbers > 0 && 4 * numbers >= cells; }
  bool has_results() const { return mostly(spelled_results + shares + std::max(minus_ones, twos)); }
  bool is_row_number() const { return cells > 1 && mostly(counts_up + 1); }

  size_t cells = 0, fens = 0, moves = 0, numbers = 0, counts_up = 0;
  size_t spelled_results = 0, shares = 0, decimals = 0, minus_ones = 0, twos = 0;
  std::optional<double> previous;
};

struct Sample {
  explicit Sample(const ByteSource& file) {
    const std::string_view text = load_text(file, 0, kSampleBytes, buffer);
    for (size_t at = 0; at < text.size();) {
      const size_t end = std::min(text.find('\n', at), text.size());
      if (end == text.size() && end >= kLookBehind) break;  // it may be cut short
      if (end - at <= kLongestLine) lines.push_back(text.substr(at, end - at));
      at = end + 1;
    }
  }

  std::unique_ptr<char[]> buffer;
  std::vector<std::string_view> lines;
};

Row cells_of(RowSplitter& splitter, std::string_view line) {
  std::span<const std::string> cells = splitter.split(line);
  return {cells.begin(), cells.begin() + std::min<ptrdiff_t>(std::ssize(cells), kMostColumns)};
}

// With spaces alone between them, a FEN's clocks look like any other numbers.
size_t count_fen_words(std::span<const std::string_view> lines) {
  const size_t with_clocks = std::ranges::count_if(lines, [](std::string_view line) {
    for (int field = 0; field < 4; ++field) chess::take_word(line);
    return chess::to_integer(chess::take_word(line)) >= 0 &&
           chess::to_integer(chess::take_word(line)) >= 0;
  });
  return 10 * with_clocks >= 9 * lines.size() ? 6 : 4;
}

// The one that sets a FEN apart from other cells most often. Spaces are the last resort, and only
// between plain values, for EPD has them too.
void choose_separator(const Sample& sample, Layout& layout) {
  constexpr size_t kTriedLines = 32;
  std::vector<std::string_view> lines;
  for (const std::string_view line : sample.lines) {
    if (lines.size() < kTriedLines && has_fen(line)) lines.push_back(line);
  }
  const auto is_plain_value = [](const std::string& cell) {
    return cell == "-" || to_real(cell) || to_mate(cell) || chess::looks_like_move(cell) ||
           (is_result(cell) && cell[0] != '[');
  };
  size_t best = 0;
  for (const char separator : kSeparators) {
    if (separator == ' ' && best > lines.size()) break;
    const Layout tried{separator, separator == ' ' ? count_fen_words(lines) : 0};
    RowSplitter splitter(tried);
    size_t points = 0;
    for (const std::string_view line : lines) {
      const Row row = cells_of(splitter, line);
      if (!std::ranges::any_of(row, is_fen)) continue;
      if (separator == ' ' && !std::all_of(row.begin() + 1, row.end(), is_plain_value)) continue;
      points += row.size() > 1 ? 2 : 1;
    }
    if (points <= best) continue;
    best = points;
    layout = tried;
  }
}

class Surveyor {
 public:
  Surveyor(const Sample& sample, Layout& layout) : layout_(layout) {
    RowSplitter splitter(layout);
    std::map<size_t, size_t> widths;
    bool has_begun = false;
    for (const std::string_view line : sample.lines) {
      const auto offset = static_cast<uint64_t>(line.data() - sample.buffer.get());
      Row row = cells_of(splitter, line);
      const bool is_row = !is_no_row(bare(line), layout.separator);
      if (!has_begun && !(is_row && (has_fen(line) || is_debris(bare(line))))) {
        consider_as_header(std::move(row));
        continue;
      }
      // As in the other formats, titles must end within the first 4 KiB.
      if (!std::exchange(has_begun, true) && offset < kLookBehind) layout.first_row = offset;
      if (!is_row || !std::ranges::any_of(row, is_fen)) continue;
      while (row.back().empty()) row.pop_back();
      ++widths[row.size()];
      columns_.resize(std::max(columns_.size(), row.size()));
      for (size_t i = 0; i < row.size(); ++i) columns_[i].add(row[i]);
    }
    // A row that is wider than nine in ten has a stray separator.
    size_t rows = 0;
    for (const auto& [width, count] : widths) rows += count;
    for (size_t narrower = 0; const auto& [width, count] : widths) {
      if (10 * narrower < 9 * rows) layout.width = width;
      narrower += count;
    }
    layout.width = std::max(layout.width, header_.size());
    columns_.resize(layout.width);
  }

  void assign_columns() {
    fen_ = std::ranges::max_element(columns_, {}, &Column::fens) - columns_.begin();
    if (header_.empty()) {
      assign(Role::kFen, fen_);
      if (!assign_as_dump()) assign_by_content();
    } else {
      assign_by_header();
    }
    choose_scale();
    const bool is_movers = layout_.result_scale != ResultScale::kZeroToOne;
    const View usual = is_movers ? View::kSideToMove : View::kWhite;
    layout_.score_view = views_[index(Role::kScore)].value_or(usual);
    layout_.result_view = views_[index(Role::kResult)].value_or(usual);
    list_unread();
  }

 private:
  // The header is the line above the rows that has the most known headings, or the last of those.
  void consider_as_header(Row row) {
    if (layout_.separator == ' ' && !row.empty()) {
      std::string line = fmt::format("{}", fmt::join(row, " "));
      row.clear();
      for (std::string_view rest = line; !rest.empty();) row.emplace_back(chess::take_word(rest));
    }
    while (!row.empty() && row.back().empty()) row.pop_back();
    const size_t known = std::ranges::count_if(
        row, [](const std::string& cell) { return to_heading(cell).role.has_value(); });
    // A title in words is no header, though one of them be "score".
    const size_t least = layout_.separator == ' ' ? row.size() : 1;
    if (row.size() < 2 || known < std::max(least, known_headings_)) return;
    known_headings_ = known;
    header_ = std::move(row);
  }

  void assign(Role role, size_t column) { layout_.columns[index(role)] = column; }

  void assign_by_header() {
    for (size_t i = 0; i < header_.size(); ++i) {
      const auto [role, view] = to_heading(header_[i]);
      // "move" may also head the move's number.
      if (!role || (role == Role::kMove && columns_[i].has_numbers() && !columns_[i].has_moves()))
        continue;
      if (role == Role::kFen && columns_[i].fens == 0) continue;
      if (const std::optional<size_t> earlier = layout_.column(*role)) {
        layout_.ambiguity =
            fmt::format("its columns {} and {} could both be the {}; rename the one to leave out",
                        *earlier + 1, i + 1, kRoleNames[index(*role)]);
        continue;
      }
      assign(*role, i);
      views_[index(*role)] = view;
    }
    fen_ = layout_.column(Role::kFen).value_or(fen_);
    assign(Role::kFen, fen_);
    layout_.fen_heading = fen_ < header_.size() ? header_[fen_] : "";
    is_dump_ = std::ranges::equal(
        std::array{Role::kFen, Role::kMove, Role::kScore, Role::kPly, Role::kResult},
        std::array<size_t, 5>{0, 1, 2, 3, 4}, {}, [&](Role role) { return layout_.column(role); });
  }

  // FEN, move, score, ply and result, and perhaps the two numbers of an origin.
  bool assign_as_dump() {
    if (fen_ != 0 || (columns_.size() != 5 && columns_.size() != 7)) return false;
    const auto is = [&](size_t column, bool (Column::*test)() const) {
      return columns_[column].cells == 0 || (columns_[column].*test)();
    };
    is_dump_ = is(1, &Column::has_moves) && is(2, &Column::has_numbers) &&
               is(3, &Column::has_numbers) && is(4, &Column::has_results);
    if (!is_dump_) return false;
    for (size_t i = 1; const Role role : {Role::kMove, Role::kScore, Role::kPly, Role::kResult})
      assign(role, i++);
    return true;
  }

  void assign_by_content() {
    std::vector<size_t> numbers;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      if (i == fen_ || (i < fen_ && column.is_row_number())) continue;
      if (column.has_moves()) {
        if (!layout_.column(Role::kMove)) assign(Role::kMove, i);
      } else if (column.has_numbers() || column.has_results()) {
        numbers.push_back(i);
      }
    }
    if (numbers.empty()) return;
    // Small scores can pass for results, and the score usually comes first.
    const auto has_results = [&](size_t i) { return columns_[i].has_results(); };
    auto result = std::find_if(numbers.begin() + 1, numbers.end(), has_results);
    if (!columns_[numbers[0]].has_numbers() || (result == numbers.end() && has_results(numbers[0])))
      result = numbers.begin();
    // As in bullet's text, what follows a score and a result is left aside.
    const bool is_usual = result == numbers.begin() + 1;
    layout_.is_bullet_text = layout_.separator == '|' && fen_ == 0 && is_usual && *result == 2;
    if (result != numbers.end()) {
      assign(Role::kResult, *result);
      numbers.erase(result);
    }
    if (!numbers.empty()) assign(Role::kScore, numbers[0]);
    if (numbers.size() < 2 || is_usual) return;
    layout_.ambiguity = fmt::format(
        "its columns {} and {} could both be the score; add a header line that names the columns, "
        "from fen, move, score, mate, ply and result",
        numbers[0] + 1, numbers[1] + 1);
  }

  void choose_scale() {
    const std::optional<size_t> number = layout_.column(Role::kResult);
    if (!number) return;
    const Column& column = columns_[*number];
    const auto has_many = [&](size_t count) { return 50 * count > column.cells; };
    const bool has_shares = has_many(column.decimals + column.spelled_results);
    if (has_many(column.twos) && column.twos > column.minus_ones && column.spelled_results == 0 &&
        (!has_shares || column.decimals == column.shares)) {
      layout_.result_scale = ResultScale::kZeroToTwo;
    } else if (has_many(column.minus_ones) || (is_dump_ && !has_shares)) {
      layout_.result_scale = ResultScale::kMinusOneToOne;
    } else {
      layout_.is_scale_guessed = !has_shares;
    }
  }

  void list_unread() {
    const auto lacks = [&](Role role) { return !layout_.column(role); };
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      if (std::ranges::count(layout_.columns, std::optional(i)) > 0 || column.is_row_number())
        continue;
      if (column.has_results()) {
        if (lacks(Role::kResult)) layout_.unread.emplace_back(chess::Field::kResult, i);
      } else if (column.has_numbers() && lacks(Role::kScore)) {
        layout_.unread.emplace_back(chess::Field::kScore, i);
      }
    }
  }

  Layout& layout_;
  Row header_;
  size_t known_headings_ = 0;
  std::vector<Column> columns_;
  std::array<std::optional<View>, kRoleNames.size()> views_;
  size_t fen_ = 0;
  bool is_dump_ = false;
};

}  // namespace

Layout Layout::of(const ByteSource& file) {
  const Sample sample(file);
  Layout layout;
  choose_separator(sample, layout);
  Surveyor(sample, layout).assign_columns();
  return layout;
}

std::string Layout::describe(const Interpretation& interpretation) const {
  const auto whose = [](View view) { return view == View::kWhite ? "White's" : "the mover's"; };
  constexpr std::array kScales = {"0 to 1", "-1 to 1", "0 to 2"};
  std::vector<std::string> names(width, "-");
  for (size_t role = 0; role < columns.size(); ++role) {
    if (!columns[role]) continue;
    std::string& name = names[columns[role].value_or(0)] = kRoleNames[role];
    if (role == index(Role::kScore))
      name += fmt::format(" ({})", whose(interpretation.score_view.value_or(score_view)));
    if (role == index(Role::kResult)) {
      name += fmt::format(" ({}, {})", whose(interpretation.result_view.value_or(result_view)),
                          kScales.at(static_cast<size_t>(result_scale)));
    }
  }
  return fmt::format("{} between {}", kSeparatorNames[kSeparators.find(separator)],
                     fmt::join(names, ", "));
}

}  // namespace sparsefeed::formats::table
