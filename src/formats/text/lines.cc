#include "formats/text/lines.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/text/notes.h"

namespace sparsefeed::formats {
namespace {

std::optional<double> to_real(std::string_view text) {
  if (!text.starts_with("+-")) chess::take_prefix(text, "+");
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

}  // namespace

void read_lines(TextBlock& block, chess::Entry (*parse)(std::string_view line, TextBlock& block)) {
  for (size_t at = block.first_line(); at < block.end();) {
    const size_t start = at;
    const std::string_view whole = block.take_line(at);
    if (whole.size() > kLongestLine) {
      block.report(start, fmt::format("it is longer than {} bytes", kLongestLine));
      continue;
    }
    const std::string_view line = bare(whole);
    if (is_blank_or_comment(line)) continue;
    bool parsed = false;
    try {
      // It is built in place, for a copy would stall on the stores that built it.
      chess::Entry entry = parse(line, block);
      parsed = true;
      block.take(entry);
    } catch (const Error& error) {
      if (parsed) throw;
      if (error.kind() == ErrorKind::kMismatch) block.refuse(start, error.what());
      block.report(start, error.what());
    }
  }
}

std::optional<int> to_result(std::string_view text, TextBlock& block) {
  if (text.starts_with('[') && text.ends_with(']')) {
    text = chess::trim(text.substr(1, text.size() - 2));
  }
  if (text == "1.0" || text == "1-0") return 1;
  if (text == "0.0" || text == "0-1") return -1;
  if (text == "0.5" || text == "1/2-1/2" || text == "1/2") return 0;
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

}  // namespace sparsefeed::formats
