#include "formats/interpretation.h"

#include <cmath>

#include "base/error.h"
#include "formats/format.h"

namespace sparsefeed::formats {
namespace {

constexpr double kLargestScale = 1000;

void check_fill(std::string_view name, std::optional<int64_t> value, int least, int most) {
  if (value && (*value < least || *value > most)) {
    fail(ErrorKind::kInvalidArgument, "the fill for {} is {}; it must be from {} to {}", name,
         *value, least, most);
  }
}

}  // namespace

chess::Fields Interpretation::Fill::fields() const {
  chess::Fields fields;
  if (move) fields.add(chess::Field::kMove);
  if (score) fields.add(chess::Field::kScore);
  if (ply) fields.add(chess::Field::kPly);
  if (result) fields.add(chess::Field::kResult);
  return fields;
}

Interpretation::ResultView Interpretation::parse_result_view(std::string_view name) {
  if (name == "white") return ResultView::kWhite;
  if (name == "side_to_move") return ResultView::kSideToMove;
  fail(ErrorKind::kInvalidArgument, "result_view is {}; use white or side_to_move", quote(name));
}

void Interpretation::validate() const {
  if (!format.empty()) format_named(format);
  if (std::isnan(score_scale) || score_scale < 1 / kLargestScale || score_scale > kLargestScale) {
    fail(ErrorKind::kInvalidArgument, "score_scale is {}; it must be from {} to {}", score_scale,
         1 / kLargestScale, kLargestScale);
  }
  if (fill.move && *fill.move != "0000") {
    fail(ErrorKind::kInvalidArgument,
         "the fill for move is {}, but only 0000, which is no move, fits every position",
         quote(*fill.move));
  }
  check_fill("score", fill.score, INT16_MIN, INT16_MAX);
  check_fill("ply", fill.ply, 0, UINT16_MAX);
  check_fill("result", fill.result, -1, 1);
}

std::map<std::string, std::string> Interpretation::describe() const {
  std::map<std::string, std::string> text;
  if (score_scale != 1) text["score_scale"] = fmt::format("{}", score_scale);
  if (result_view == ResultView::kSideToMove) text["result_view"] = "side_to_move";
  if (fill.move) text["fill.move"] = *fill.move;
  if (fill.score) text["fill.score"] = std::to_string(*fill.score);
  if (fill.ply) text["fill.ply"] = std::to_string(*fill.ply);
  if (fill.result) text["fill.result"] = std::to_string(*fill.result);
  return text;
}

}  // namespace sparsefeed::formats
