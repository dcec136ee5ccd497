#include "formats/text/game_scores.h"

#include <algorithm>
#include <bitset>

#include "formats/text/notes.h"
#include "formats/views.h"

namespace sparsefeed::formats::pgn {
namespace {

using chess::Field;
using Trust = Evaluation::Trust;
using Unit = WrittenScore::Unit;

constexpr size_t index(Dialect dialect) { return static_cast<size_t>(dialect); }

}  // namespace

void GameScores::add(std::string_view comment, size_t moves, bool has_bracket) {
  if (found_.empty() || has_doubts_) comments_.emplace_back(comment.data(), comment.size());
  auto& [entry, evaluation] = found_.emplace_back();
  if (moves > 0 && read_engine_evaluation(comment, evaluation)) {
    entry = moves - 1;
    has_doubts_ |= evaluation.dialect != Dialect::kCutechess || evaluation.suggests_moves;
  } else {
    found_.pop_back();
  }
  if (has_bracket && comment.find("[%ev") != std::string_view::npos) add_tags(comment, moves);
}

void GameScores::add_tags(std::string_view comment, size_t moves) {
  if (std::optional<Evaluation> evaluation = tagged_evaluation(comment)) {
    // The mover's score is of the position before the move, and White's of the one after.
    evaluation->is_whites = block_.interpretation().score_view != View::kSideToMove;
    if (evaluation->is_whites || moves > 0)
      found_.push_back({evaluation->is_whites ? moves : moves - 1, *evaluation});
    if (moves > 0) return;
  }
  for (const auto& [entry, evaluation] : evaluation_profile(comment)) {
    found_.push_back({entry, evaluation});
    has_doubts_ = true;
  }
}

void GameScores::settle_doubts() {
  std::bitset<kDialectNames.size()> trusted;
  bool has_pawns = false;
  bool suggests_moves = false;
  const Found* previous = nullptr;
  const Found* last_alone = nullptr;
  for (const Found& each : found_) {
    const Evaluation& evaluation = each.evaluation;
    // A mate in between does not break a row.
    const bool in_a_row = previous != nullptr && previous->entry + 1 == each.entry &&
                          (previous->evaluation.dialect == evaluation.dialect ||
                           previous->evaluation.score.is_mate());
    if (evaluation.trust == Trust::kAlways || (evaluation.trust == Trust::kInARow && in_a_row &&
                                               previous->evaluation.trust != Trust::kWithOthers)) {
      trusted.set(index(evaluation.dialect));
    }
    if (evaluation.dialect == Dialect::kAlone && !evaluation.has_remark) {
      if (last_alone != nullptr && each.entry <= last_alone->entry + 2 &&
          (evaluation.trust == Trust::kNearAnother ||
           last_alone->evaluation.trust == Trust::kNearAnother)) {
        trusted.set(index(Dialect::kAlone));
      }
      last_alone = &each;
    }
    has_pawns = has_pawns || evaluation.score.unit == Unit::kPawns;
    suggests_moves = suggests_moves || evaluation.suggests_moves;
    previous = &each;
  }
  if (!has_pawns && (suggests_moves || trusted[index(Dialect::kCentipawns)])) {
    trusted.set(index(Dialect::kCentipawns));
    for (auto& [entry, evaluation] : found_) {
      if (evaluation.score.unit != Unit::kPliesToMate || evaluation.is_whites) continue;
      evaluation.score.unit = Unit::kMovesToMate;
      evaluation.dialect = Dialect::kCentipawns;
    }
  }
  std::erase_if(found_,
                [&](const Found& each) { return !trusted[index(each.evaluation.dialect)]; });
  std::ranges::stable_sort(found_, {}, [](const Found& each) {
    return std::max(each.evaluation.dialect, Dialect::kEvalTag);
  });
}

// The mover mates in an odd number of plies, and is mated in an even one. Any other M shows that
// the game counts moves. cutechess's spelling is known to count plies, and so is a profile.
void GameScores::settle_mates(std::span<const chess::Entry> entries, View view) {
  const auto is_open = [](const Evaluation& evaluation) {
    return evaluation.score.unit == Unit::kPliesToMate &&
           evaluation.dialect != Dialect::kCutechess && evaluation.dialect != Dialect::kProfile;
  };
  const auto cannot_be_plies = [&](const Found& each) {
    const auto& [number, evaluation] = each;
    if (!is_open(evaluation) || number >= entries.size() || evaluation.score.size == 0)
      return false;
    const bool mover_wins =
        evaluation.score.is_negative ==
        is_turned(evaluation.is_whites ? View::kWhite : view, entries[number].position);
    return mover_wins != (evaluation.score.size % 2 == 1);
  };
  if (std::ranges::none_of(found_, cannot_be_plies)) return;
  for (auto& [number, evaluation] : found_) {
    if (is_open(evaluation)) evaluation.score.unit = Unit::kMovesToMate;
  }
}

void GameScores::give_to(std::span<chess::Entry> entries) {
  if (has_doubts_) settle_doubts();
  if (found_.empty()) return report_unread(entries.size());
  const View view = block_.interpretation().score_view.value_or(View::kSideToMove);
  if (has_doubts_) settle_mates(entries, view);
  std::array<uint64_t, kDialectNames.size()> counts{};
  for (const auto& [number, evaluation] : found_) {
    if (number >= entries.size() || !entries[number].missing.has(Field::kScore)) continue;
    chess::Entry& entry = entries[number];
    entry.score = evaluation.score.value(
        is_turned(evaluation.is_whites ? View::kWhite : view, entry.position));
    entry.missing.remove(Field::kScore);
    ++counts[index(evaluation.dialect)];
    if (evaluation.has_guessed_unit) {
      block_.note("scores like [%eval 25,18] were taken for centipawns and a depth");
    } else if (evaluation.score.is_out_of_range()) {
      block_.note(kClampedBelowMates);
    }
  }
  for (size_t dialect = 0; dialect < counts.size(); ++dialect) {
    if (counts[dialect] == 0) continue;
    block_.count_dialect(kDialectNames[dialect], counts[dialect]);
    if (dialect > index(Dialect::kEvalTag)) block_.mark_as_new();
  }
}

// People's remarks have a number now and then. A program's have one after most moves.
void GameScores::report_unread(size_t moves) {
  constexpr size_t kFewest = 3;
  constexpr size_t kTried = 24;  // so that games with clocks alone cost little
  const size_t enough = std::max(kFewest, moves / 4);
  if (comments_.size() < enough) return;
  const size_t step = comments_.size() / kTried + 1;
  bool any = false;
  for (size_t i = comments_.size() / 2; i < comments_.size() && !any; i += 4 * step - 1)
    any = looks_like_score(comments_[i]) || looks_like_score(comments_[i - 1]);
  if (!any) return;
  std::erase_if(comments_, [](std::string_view comment) { return !looks_like_score(comment); });
  if (comments_.size() < enough) return;
  for (const std::string_view comment : comments_) block_.suspect(Field::kScore, comment);
}

void GameScores::clear() {
  found_.clear();
  comments_.clear();
  has_doubts_ = false;
}

}  // namespace sparsefeed::formats::pgn
