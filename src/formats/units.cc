#include "formats/units.h"

namespace sparsefeed::formats {
namespace {

// So a score_scale of 0.48 brings Stockfish's unit to centipawns.
bool are_alike(double first, double second) {
  return std::max(first, second) <= 1.01 * std::min(first, second);
}

// In the scores that the reader gives.
double pawn_of(const Format& format, const Interpretation& interpretation) {
  return is_in_pawns(format, interpretation) ? kCentipawns
                                             : interpretation.pawn.value_or(format.pawn);
}

}  // namespace

bool is_in_pawns(const Format& format, const Interpretation& interpretation) {
  return interpretation.pawn == 1 && format.open_views.has(chess::Field::kScore);
}

filter::Labels labels_of(const Format& format, const Interpretation& interpretation) {
  const double score_scale = interpretation.score_scale.value_or(1);
  const double rule_scale = interpretation.rules_see_scaled_scores
                                ? score_scale
                                : kStockfishPawn / pawn_of(format, interpretation);
  return {.rule_scale = rule_scale,
          .fill_rule_scale = rule_scale / score_scale,
          .score_scale = score_scale,
          .filled = interpretation.fill.fields() &
                    chess::Fields{chess::Field::kScore, chess::Field::kResult}};
}

void DeliveredUnit::add(const std::string& file_name, const Detection& detection,
                        const Interpretation& interpretation) {
  if (!detection.may_have_scores) return;
  const File file{file_name, pawn_of(*detection.format, interpretation) *
                                 interpretation.score_scale.value_or(1)};
  if (!least_ || file.pawn < least_->pawn) least_ = file;
  if (!most_ || file.pawn > most_->pawn) most_ = file;
  if (!unstated_ && !interpretation.pawn && !interpretation.score_scale) unstated_ = file_name;
  if (!unstated_ || pawn() || !interpretation.checks_labels) return;
  fail(ErrorKind::kMismatch,
       "the scores would mix two units: a pawn is {:g} in {} and {:g} in {}. With score_scale, "
       "multiply the first by {:.4g} or the second by {:.4g}. To mix them as they are, give each "
       "source a pawn or a score_scale; that of {} has neither",
       most_->pawn, most_->name, least_->pawn, least_->name, least_->pawn / most_->pawn,
       most_->pawn / least_->pawn, *unstated_);
}

std::optional<double> DeliveredUnit::pawn() const {
  if (!least_ || !most_ || !are_alike(least_->pawn, most_->pawn)) return std::nullopt;
  return most_->pawn;
}

}  // namespace sparsefeed::formats
