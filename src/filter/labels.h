// How a file's scores and results reach the rules, and then the batches.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "chess/record.h"

namespace sparsefeed::filter {

// Mates and the mark for "no score" stay as they are.
inline int16_t scale_score(int16_t score, double scale) {
  constexpr int kLeastMate = chess::Entry::kLeastMate;
  if (std::abs(score) >= kLeastMate) return score;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): docs/order.md defines it so.
  const int size = std::min(static_cast<int>(std::abs(score) * scale + 0.5), kLeastMate - 1);
  return static_cast<int16_t>(score < 0 ? -size : size);
}

// An entry's labels as the rules see them: with 208 to a pawn, whatever the file has. Narrower
// fields would be copied in pairs, which stalls on the stores that built them.
struct Seen {
  int score = 0;
  int ply = 0;
  int result = 0;
  bool filled = false;  // the score or the result is a stand-in
};

// Until a record is delivered its score is as stored, and a filled score or result is still marked
// as missing. As constructed, this changes nothing.
struct Labels {
  // For an Entry or a Record.
  Seen seen(const auto& entry) const {
    const chess::Fields missing = missing_in(entry);
    const double scale = missing.has(chess::Field::kScore) ? fill_rule_scale : rule_scale;
    return {scale == 1 ? entry.score : scale_score(entry.score, scale), entry.ply, entry.result,
            missing.has(chess::Field::kScore) || missing.has(chess::Field::kResult)};
  }

  bool changes_records() const { return score_scale != 1 || !filled.empty(); }

  void deliver(chess::Record& record) const {
    const chess::Fields missing = missing_in(record);
    if (!missing.has(chess::Field::kScore)) record.score = scale_score(record.score, score_scale);
    record.set_flags(record.result, record.black_to_move, missing & ~filled);
  }

  bool operator==(const Labels&) const = default;

  double rule_scale = 1;       // from a stored score to what the rules see
  double fill_rule_scale = 1;  // likewise from a filled one, which is in the delivered unit
  double score_scale = 1;      // from a stored score to the delivered one
  chess::Fields filled;        // of score and result
};

}  // namespace sparsefeed::filter
