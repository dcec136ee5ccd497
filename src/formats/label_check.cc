#include "formats/label_check.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "chess/material.h"
#include "formats/catalog.h"
#include "formats/text/notes.h"
#include "formats/units.h"

namespace sparsefeed::formats {
namespace {

using chess::Entry;
using chess::Field;

// The second is read only if the first leaves a doubt.
constexpr std::array<uint64_t, 2> kSampleBytes = {16 << 10, 256 << 10};

enum class Verdict : uint8_t { kUnclear, kFits, kContradicts };

// How often a label had the sign that the assumed view leads one to expect.
struct Votes {
  void add(bool as_expected) { ++(as_expected ? fitting : contrary); }

  // A verdict takes that share of the votes, and that many standard deviations from a coin's.
  Verdict verdict(double share, double deviations) const {
    const double all = fitting + contrary;
    if (all == 0 || std::max(fitting, contrary) < share * all ||
        std::abs(fitting - contrary) < deviations * std::sqrt(all)) {
      return Verdict::kUnclear;
    }
    return fitting > contrary ? Verdict::kFits : Verdict::kContradicts;
  }

  int fitting = 0;
  int contrary = 0;
};

// The score or the result, or 0 if it favours neither side by much.
int lead_in(const Entry& entry, Field field, double pawn) {
  if (entry.missing.has(field)) return 0;
  if (field == Field::kResult) return entry.result;
  return entry.score == Entry::kNoScore || std::abs(entry.score) < pawn ? 0 : entry.score;
}

// In a lopsided game the movers' scores alternate in sign.
Verdict judge_by_games(std::span<const Entry> entries, double pawn) {
  Votes votes;
  for (size_t i = 1; i < entries.size(); ++i) {
    const chess::Position& before = entries[i - 1].position;
    const chess::Position& after = entries[i].position;
    constexpr int kSquaresOfCastling = 4;
    const bool is_next = before.side_to_move != after.side_to_move &&
                         chess::count(before.occupied() ^ after.occupied()) <= kSquaresOfCastling;
    const int product =
        lead_in(entries[i - 1], Field::kScore, pawn) * lead_in(entries[i], Field::kScore, pawn);
    if (is_next && product != 0) votes.add(product < 0);
  }
  return votes.verdict(0.75, 4);
}

// The side with more material is mostly the better one. The wrong view turns only Black's labels,
// so a game that was won against the odds, which turns both sides', misleads nobody.
Verdict judge_by_material(std::span<const Entry> entries, Field field, double pawn) {
  std::array<Votes, 2> by_mover;
  for (const Entry& entry : entries) {
    const int lead = lead_in(entry, field, pawn);
    const int material = material_balance(entry.position);
    if (lead == 0 || std::abs(material) < chess::kPieceValues[0]) continue;
    by_mover[index(entry.position.side_to_move)].add((lead > 0) == (material > 0));
  }
  const auto verdict = [&](chess::Color mover) { return by_mover[index(mover)].verdict(0.6, 2.8); };
  return verdict(chess::Color::kWhite) == Verdict::kFits ? verdict(chess::Color::kBlack)
                                                         : Verdict::kUnclear;
}

struct Sample {
  std::vector<Entry> entries;
  uint64_t cut_scores = 0;
};

// It reads a copy of the start, for a reader would look far ahead of its block.
Sample read_sample(const ByteSource& file, const Format& format, uint64_t bytes,
                   Interpretation interpretation) {
  std::vector<uint8_t> start(file.size_up_to(bytes));
  file.read(0, start);
  const BorrowedFile copy(file.name(), start);
  interpretation.fill = {};
  interpretation.score_scale.reset();
  Landmarks landmarks(format.next_landmark);
  const Block block{.file = &copy, .interpretation = &interpretation, .landmarks = &landmarks};
  static const filter::Sieve everything;
  filter::Allowance allowance(UINT64_MAX);
  BlockContents contents = std::move(format.read({&block, 1}, {everything, allowance})[0]);
  Sample sample{.cut_scores = contents.notes[kCutScores]};
  for (const chess::Record& record : contents.harvest.records)
    sample.entries.push_back(unpack(record));
  return sample;
}

// Most have a fraction, and few would be as much as a fifth of a pawn.
bool seems_in_pawns(const Sample& sample) {
  uint64_t scores = 0;
  uint64_t large = 0;
  for (const Entry& entry : sample.entries) {
    scores += entry.missing.has(Field::kScore) ? 0 : 1;
    large += std::abs(entry.score) >= 20 ? 1 : 0;
  }
  return 2 * sample.cut_scores > scores && 4 * large < scores;
}

[[noreturn]] void fail_view(const ByteSource& file, const Format& format, Field field) {
  const char* advice =
      &format == &pgn::format()
          ? "give score_view: white if comments like {+0.69/29} are White's, side_to_move if "
            "those like [%eval 57,17] are the mover's"
      : &format == &epd::format() && field == Field::kScore
          ? "they seem to be White's, so give score_view white"
      : field == Field::kScore ? "they seem to be the mover's, so give score_view side_to_move"
                               : "they seem to be the mover's, so give result_view side_to_move";
  fail(ErrorKind::kMismatch, "{}: read as {} usually is, its {}s favour the wrong side; {}",
       file.name(), format.name, to_string(field), advice);
}

}  // namespace

void check_labels(const ByteSource& file, const Detection& detection,
                  const Interpretation& interpretation) {
  const Format& format = *detection.format;
  if (!interpretation.checks_labels || format.open_views.empty()) return;
  chess::Fields in_doubt = format.open_views & detection.fields;
  if (interpretation.score_view) in_doubt.remove(Field::kScore);
  if (interpretation.result_view) in_doubt.remove(Field::kResult);
  const double pawn = kStockfishPawn / labels_of(format, interpretation).rule_scale;

  for (const uint64_t bytes : kSampleBytes) {
    const Sample sample = read_sample(file, format, bytes, interpretation);
    if (!interpretation.pawn && seems_in_pawns(sample)) {
      fail(ErrorKind::kMismatch,
           "{}: its scores are small fractions, which would be cut to whole centipawns; if they "
           "are in pawns give the source a pawn of 1, and else one of 100",
           file.name());
    }
    for (const Field field : {Field::kScore, Field::kResult}) {
      if (!in_doubt.has(field)) continue;
      Verdict verdict =
          field == Field::kScore ? judge_by_games(sample.entries, pawn) : Verdict::kUnclear;
      if (verdict == Verdict::kUnclear) verdict = judge_by_material(sample.entries, field, pawn);
      if (verdict == Verdict::kContradicts) fail_view(file, format, field);
      if (verdict == Verdict::kFits) in_doubt.remove(field);
    }
    if (in_doubt.empty() || file.size_up_to(bytes + 1) <= bytes) return;
  }
}

}  // namespace sparsefeed::formats
