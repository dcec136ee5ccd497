#include "formats/interpretation.h"

#include <cmath>

#include "base/error.h"
#include "formats/format.h"

namespace sparsefeed::formats {
namespace {

constexpr double kLargestScale = 1000;
constexpr double kLargestPawn = 10'000;

void check_number(std::string_view name, std::optional<double> value, double least, double most) {
  if (value && (std::isnan(*value) || *value < least || *value > most)) {
    fail(ErrorKind::kInvalidArgument, "{} is {}; it must be from {} to {}", name, *value, least,
         most);
  }
}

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

std::string_view to_string(View view) { return view == View::kWhite ? "white" : "side_to_move"; }

View parse_view(std::string_view option, std::string_view name) {
  for (const View view : {View::kWhite, View::kSideToMove}) {
    if (name == to_string(view)) return view;
  }
  fail(ErrorKind::kInvalidArgument, "{} is {}; use white or side_to_move", option, quote(name));
}

void Interpretation::validate() const {
  if (!format.empty()) format_named(format);
  check_number("pawn", pawn, 1, kLargestPawn);
  check_number("score_scale", score_scale, 1 / kLargestScale, kLargestScale);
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
  if (pawn) text["pawn"] = fmt::format("{}", *pawn);
  if (score_scale && score_scale != 1) text["score_scale"] = fmt::format("{}", *score_scale);
  if (score_view) text["score_view"] = to_string(*score_view);
  if (result_view == View::kSideToMove) text["result_view"] = to_string(*result_view);
  if (fill.move) text["fill.move"] = *fill.move;
  if (fill.score) text["fill.score"] = std::to_string(*fill.score);
  if (fill.ply) text["fill.ply"] = std::to_string(*fill.ply);
  if (fill.result) text["fill.result"] = std::to_string(*fill.result);
  return text;
}

std::map<std::string, std::string> Interpretation::describe_permissions() const {
  std::map<std::string, std::string> text;
  if (score_scale == 1) text["score_scale"] = "1";
  if (result_view == View::kWhite) text["result_view"] = to_string(*result_view);
  if (round_results) text["round_results"] = "true";
  return text;
}

void Interpretation::take_release_1_defaults() {
  round_results = true;
  rules_see_scaled_scores = true;
  fills_marks = false;
  checks_labels = false;
}

}  // namespace sparsefeed::formats
