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

// What pandas, R and spreadsheets call a column that has no name.
bool is_placeholder(std::string_view heading) {
  for (const std::string_view prefix : {"Unnamed: ", "Column", "V", "X"})
    chess::take_prefix(heading, prefix);
  return std::ranges::all_of(chess::trim(heading), [](char c) { return chess::is_digit(c); });
}

// A FEN's half-move clock, move number, and ply from 0 and from 1. A column may repeat one.
using Counters = std::array<std::optional<double>, 4>;

Counters counters_of(std::string_view fen) {
  chess::take_word(fen);
  const bool is_black = chess::is_word(chess::take_word(fen), "b");
  for (int field = 0; field < 2; ++field) chess::take_word(fen);
  const std::optional<double> clock = to_real(chess::take_word(fen));
  const std::optional<double> move = to_real(chess::take_word(fen));
  if (!move) return {};
  const double ply = 2 * (*move - 1) + (is_black ? 1 : 0);
  return {clock, move, ply, ply + 1};
}

// What the cells of one column look like. A few may be damaged.
struct Column {
  void add(std::string_view cell, const Counters& counters) {
    if (is_missing(cell)) return;
    ++cells;
    fens += is_fen(cell) ? 1 : 0;
    moves += cell != "0-0" && chess::looks_like_move(first_move(cell)) ? 1 : 0;
    const std::string text = to_plain_number(cell);
    const std::optional<double> number = to_real(text);
    numbers += number || to_mate(text) ? 1 : 0;
    spelled_results += !number && is_result(text) ? 1 : 0;
    if (!number) return;
    naturals += std::ranges::all_of(text, [](char c) { return chess::is_digit(c); }) ? 1 : 0;
    for (size_t i = 0; i < counters.size(); ++i) repeats[i] += number == counters[i] ? 1 : 0;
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
  // Rows keep their numbers when they are shuffled or sampled. Scores would have a sign somewhere.
  bool may_be_index() const {
    return is_row_number() || (cells > 0 && naturals == cells && !has_results());
  }
  // Plies and the like. A few scores may count up by chance.
  bool is_counter() const {
    constexpr size_t kFewestInARow = 8;
    return cells > 1 && !has_results() &&
           (mostly(std::ranges::max(repeats)) ||
            (cells >= kFewestInARow && counts_up + 1 == cells));
  }

  size_t cells = 0, fens = 0, moves = 0, numbers = 0, naturals = 0, counts_up = 0;
  std::array<size_t, std::tuple_size_v<Counters>> repeats{};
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
  size_t with_clocks = 0;
  size_t with_numbers = 0;  // only these lines can speak against clocks
  for (std::string_view line : lines) {
    for (int field = 0; field < 4; ++field) chess::take_word(line);
    const std::string_view fifth = chess::take_word(line);
    // A lone number may be a result, or a clock without the move number.
    const bool is_lone = chess::trim(line).empty();
    if (is_lone && (is_result(fifth) || chess::to_integer(fifth) >= 0)) continue;
    if (fifth != "-" && !to_real(fifth)) continue;
    ++with_numbers;
    if (chess::to_integer(fifth) >= 0 && chess::to_integer(chess::take_word(line)) >= 0)
      ++with_clocks;
  }
  return with_clocks > 0 && 10 * with_clocks >= 9 * with_numbers ? 6 : 4;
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
    std::vector<Title> titles;
    bool has_begun = false;
    for (const std::string_view line : sample.lines) {
      const auto offset = static_cast<uint64_t>(line.data() - sample.buffer.get());
      Row row = cells_of(splitter, line);
      const bool is_row = !is_no_row(bare(line), layout.separator);
      if (!has_begun && !(is_row && (has_fen(line) || is_debris(bare(line))))) {
        titles.push_back({headings_in(std::move(row)), is_row});
        continue;
      }
      // As in the other formats, titles must end within the first 4 KiB.
      if (!std::exchange(has_begun, true) && offset < kLookBehind) layout.first_row = offset;
      const auto fen = std::ranges::find_if(row, is_fen);
      if (!is_row || fen == row.end()) continue;
      const Counters counters = counters_of(*fen);
      if (row_cells_ == 0) row_cells_ = row.size();
      while (row.back().empty()) row.pop_back();
      ++widths[row.size()];
      columns_.resize(std::max(columns_.size(), row.size()));
      for (size_t i = 0; i < row.size(); ++i) columns_[i].add(row[i], counters);
    }
    // A row that is wider than nine in ten has a stray separator.
    size_t rows = 0;
    for (const auto& [width, count] : widths) rows += count;
    for (size_t narrower = 0; const auto& [width, count] : widths) {
      if (10 * narrower < 9 * rows) layout.width = width;
      narrower += count;
    }
    columns_.resize(std::max(columns_.size(), layout.width));
    fen_ = std::ranges::max_element(columns_, {}, &Column::fens) - columns_.begin();
    choose_header(titles);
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
  // A line above the rows.
  struct Title {
    Row cells;
    bool is_text = false;  // neither blank nor a comment
  };

  Row headings_in(Row row) const {
    if (layout_.separator == ' ' && !row.empty()) {
      std::string line = fmt::format("{}", fmt::join(row, " "));
      row.clear();
      for (std::string_view rest = line; !rest.empty();) row.emplace_back(chess::take_word(rest));
    }
    return row;
  }

  // The header is the line above the rows that has the most known headings, or the last of those.
  // Failing that, it is the last line, if that has a name for each column.
  void choose_header(std::span<const Title> titles) {
    size_t most_known = 0;
    for (const auto& [cells, is_text] : titles) {
      if (is_text && most_known == 0) take_header({}, false);
      Row row = cells;
      while (!row.empty() && row.back().empty()) row.pop_back();
      const size_t known = std::ranges::count_if(
          row, [](const std::string& cell) { return to_heading(cell).role.has_value(); });
      // A title in words is no header, though one of them be "score".
      const size_t least = layout_.separator == ' ' ? row.size() : 0;
      if (row.size() < 2 || known < std::max(least, most_known)) continue;

      const auto role_at = [&](size_t i) {
        return i < row.size() ? to_heading(row[i]).role : std::nullopt;
      };
      // R writes no heading over its row names.
      const bool is_short =
          fen_ > 0 && cells.size() + 1 == row_cells_ && role_at(fen_) != Role::kFen;
      const bool may_shift = is_short && columns_[0].may_be_index();
      const bool shifts = (is_short && role_at(fen_ - 1) == Role::kFen) ||
                          (may_shift && (known == 0 || role_at(fen_)));
      const size_t shift = shifts ? 1 : 0;
      // "Score, by Stockfish" does not head a column of FENs.
      if (role_at(fen_ - shift).value_or(Role::kFen) != Role::kFen) continue;
      const bool names_all = is_text && row.size() + shift >= layout_.width &&
                             row.size() + shift <= row_cells_ &&
                             !std::ranges::all_of(row, is_placeholder);
      if (known == 0 && !names_all) continue;
      most_known = known;
      take_header(std::move(row), shifts);
      if (may_shift && !shifts) {
        layout_.ambiguity = "its header is one cell short of its rows; give each column a heading";
      }
    }
  }

  void take_header(Row row, bool lacks_first_cell) {
    header_ = std::move(row);
    layout_.ambiguity.clear();
    header_shift_ = lacks_first_cell ? 1 : 0;
    if (lacks_first_cell) header_.emplace(header_.begin());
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
    // What stands in the FEN's place where the header is repeated.
    layout_.fen_heading =
        fen_ + header_shift_ < header_.size() ? header_[fen_ + header_shift_] : "";
    is_dump_ = std::ranges::equal(
        std::array{Role::kFen, Role::kMove, Role::kScore, Role::kPly, Role::kResult},
        std::array{fen_, fen_ + 1, fen_ + 2, fen_ + 3, fen_ + 4}, {},
        [&](Role role) { return layout_.column(role); });
  }

  // FEN, move, score, ply and result, and perhaps the two numbers of an origin. pandas puts its
  // index before them.
  bool assign_as_dump() {
    const size_t width = columns_.size() - fen_;
    if (width != 5 && width != 7) return false;
    const auto is = [&](size_t column, bool (Column::*test)() const) {
      return columns_[fen_ + column].cells == 0 || (columns_[fen_ + column].*test)();
    };
    is_dump_ = is(1, &Column::has_moves) && is(2, &Column::has_numbers) &&
               is(3, &Column::has_numbers) && is(4, &Column::has_results);
    if (!is_dump_) return false;
    for (size_t i = fen_ + 1;
         const Role role : {Role::kMove, Role::kScore, Role::kPly, Role::kResult})
      assign(role, i++);
    return true;
  }

  void assign_by_content() {
    std::vector<size_t> numbers;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      if (i == fen_ || (i < fen_ && column.may_be_index())) continue;
      // A move, a score and a ply may be what is left of a dump, whose view is not the usual one.
      const bool may_be_dump =
          layout_.column(Role::kMove) == fen_ + 1 && i == fen_ + 3 && !numbers.empty();
      if (column.is_counter() && !may_be_dump) continue;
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
    const bool is_usual = numbers.size() > 1 && result == numbers.begin() + 1;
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
  size_t header_shift_ = 0;  // the cells that were put before it
  size_t row_cells_ = 0;     // in the first row, with any empty ones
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
