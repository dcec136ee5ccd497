#include "formats/text/lines.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/text/notes.h"
#include "formats/text/score.h"
#include "formats/text/typography.h"
#include "formats/views.h"

namespace sparsefeed::formats {
namespace {

std::string_view without_brackets(std::string_view text) {
  const bool has_them = text.starts_with('[') && text.ends_with(']');
  return has_them ? chess::trim(text.substr(1, text.size() - 2)) : text;
}

std::optional<int> to_spelled_result(std::string_view text) {
  if (text == "1.0" || text == "1-0") return 1;
  if (text == "0.0" || text == "0-1") return -1;
  if (text == "0.5" || text == "1/2-1/2" || text == "1/2") return 0;
  return std::nullopt;
}

chess::Entry parse_even_if_typeset(const auto& parse, std::string_view line, TextBlock& block) {
  try {
    return parse(line, block);
  } catch (const Error&) {
    const std::string plain = to_plain_text(line);
    if (plain == line) throw;
    const chess::Entry entry = parse(chess::trim(plain), block);
    block.note_repair("lines had typeset dashes, spaces or quotes");
    return entry;
  }
}

}  // namespace

std::optional<double> to_real(std::string_view text) {
  if (!text.starts_with("+-")) chess::take_prefix(text, "+");
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

void read_lines(TextBlock& block, chess::Entry (*parse)(std::string_view line, TextBlock& block),
                size_t longest) {
  for_each_line(block, longest, [&](size_t /*start*/, std::string_view whole) {
    const std::string_view line = bare(whole);
    if (is_blank_or_comment(line)) return;
    // A spreadsheet's empty row.
    if (!chess::is_name_letter(line[0]) && line.find_first_not_of("|,;\" \t") == line.npos) return;
    // It is built in place, for a copy would stall on the stores that built it.
    chess::Entry entry = parse_even_if_typeset(parse, line, block);
    block.take(entry);
  });
}

bool is_result(std::string_view text) {
  return to_spelled_result(without_brackets(text)).has_value();
}

std::optional<int> to_result(std::string_view text, TextBlock& block) {
  text = without_brackets(text);
  if (const std::optional<int> result = to_spelled_result(text)) return result;
  const std::optional<double> share = to_real(text);
  if (share == -1 || share == 2) block.note(kOtherResults);
  if (!share || *share < 0 || *share > 1) return std::nullopt;
  const int result = *share < 0.25 ? -1 : *share < 0.75 ? 0 : 1;
  if (2 * *share != result + 1 && !block.interpretation().round_results) {
    fail(ErrorKind::kMismatch,
         "the result {} is not 0, 0.5 or 1; round_results takes the nearest of those", *share);
  }
  return result;
}

int to_score(std::string_view text, TextBlock& block) {
  if (const auto score = chess::to_integer(text);
      score && std::abs(*score) <= INT16_MAX && !block.is_in_pawns()) {
    return *score;
  }
  const std::optional<double> number = to_real(text);
  if (!number) {
    fail(ErrorKind::kDamaged, "the score {} is not a number", quote(text));
  }
  if (block.is_in_pawns()) {
    // Mates are too far out to be counted in pawns.
    const double most = chess::Entry::kLeastMate - 1;
    if (std::abs(*number) > most / kCentipawns) block.note(kClampedBelowMates);
    return static_cast<int>(std::lround(std::clamp(*number * kCentipawns, -most, most)));
  }
  const double clamped = std::clamp<double>(*number, INT16_MIN, INT16_MAX);
  const auto score = static_cast<int>(clamped);
  if (clamped != *number) block.note("scores were clamped to 16 bits");
  if (score != clamped) block.note(kCutScores);
  return score;
}

void read_score_into(chess::Entry& entry, std::string_view text, bool turned, TextBlock& block) {
  entry.missing.remove(chess::Field::kScore);
  if (const std::optional<WrittenScore> mate = to_mate(text)) {
    entry.score = mate->value(turned);
    block.mark_spelled_mates();
    block.mark_as_new();
  } else {
    entry.score = turn_score(to_score(text, block), turned);
  }
}

}  // namespace sparsefeed::formats
