// Lines of "FEN | score | result", with both as White sees them unless the source says otherwise.

#include "chess/fen.h"
#include "formats/catalog.h"
#include "formats/text/lines.h"
#include "formats/views.h"

namespace sparsefeed::formats::bullet_text {
namespace {

using chess::Field;

constexpr chess::Fields kFields = {Field::kScore, Field::kPly, Field::kResult};

chess::Entry parse(std::string_view line, TextBlock& block) {
  const size_t first_bar = line.find('|');
  const size_t second_bar = line.find('|', first_bar + 1);
  if (second_bar == std::string_view::npos) {
    fail(ErrorKind::kDamaged, "{} is not 'FEN | score | result'", quote(line));
  }
  const size_t third_bar = line.find('|', second_bar + 1);
  const auto field = [&](size_t bar, size_t next_bar) {
    return chess::trim(line.substr(bar + 1, next_bar - bar - 1));
  };
  chess::Entry entry = block.parse_fen(chess::trim(line.substr(0, first_bar)));
  const auto turned = [&](std::optional<View> view) {
    return is_turned(view.value_or(View::kWhite), entry.position);
  };
  entry.score = turn_score(to_score(field(first_bar, second_bar), block),
                           turned(block.interpretation().score_view));
  const std::string_view text = field(second_bar, third_bar);
  const std::optional<int> result = to_result(text, block);
  if (!result) fail(ErrorKind::kDamaged, "the result {} is not 1.0, 0.5 or 0.0", quote(text));
  // A fourth field is ignored, but not two lines that have run together.
  if (third_bar != std::string_view::npos && has_fen(line.substr(third_bar))) {
    fail(ErrorKind::kDamaged, "it has a second position (a lost line end?)");
  }
  entry.result = turn_result(*result, turned(block.interpretation().result_view));
  entry.missing.add(Field::kMove);
  return entry;
}

void read(TextBlock& block) { read_lines(block, parse); }

class TextWriter final : public Writer {
 public:
  using Writer::Writer;

  void add(chess::Entry entry) override {
    constexpr std::array<std::string_view, 3> kResults = {"0.0", "0.5", "1.0"};
    chess::Position& position = entry.position;
    const bool black = position.side_to_move == chess::Color::kBlack;
    drop_move(entry);
    line_.clear();
    append_position(position, line_);
    fmt::format_to(std::back_inserter(line_), " {} {} | {} | {}\n", position.rule50,
                   move_number(entry), whites_score(entry),
                   kResults[turn_result(entry.result, black) + 1]);
    put(line_.data(), line_.size());
  }

 private:
  std::string line_;
};

}  // namespace

const Format& format() {
  static const Format format{.name = "bullet-text",
                             .extensions = {".txt", ".epd"},
                             .fields = kFields,
                             .optional_fields = {Field::kPly},
                             .is_text = true,
                             .open_views = {Field::kScore, Field::kResult},
                             .read = read_text<bullet_text::format, read, kLineRules>,
                             .next_index_entry = count_lines,
                             .make_writer = make_writer<TextWriter>,
                             .needed_to_write = kFields};
  return format;
}

}  // namespace sparsefeed::formats::bullet_text
