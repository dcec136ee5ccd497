#include "formats/label_check.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "chess/material.h"
#include "formats/catalog.h"
#include "formats/text/notes.h"
#include "formats/text/table_layout.h"
#include "formats/units.h"

namespace sparsefeed::formats {
namespace {

using chess::Entry;
using chess::Field;

// Each stretch is read only while those before it leave a doubt. The spots are spread over the
// rest.
constexpr uint64_t kFirstBytes = 16 << 10;
constexpr uint64_t kStartBytes = 256 << 10;
constexpr uint64_t kSpotBytes = 32 << 10;
constexpr uint64_t kSpots = 16;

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
  const auto& [white, black] = by_mover;
  constexpr int kFewVotes = 8;
  if (white.fitting + white.contrary < kFewVotes) return black.verdict(0.7, 6);
  return white.verdict(0.6, 2.8) == Verdict::kFits ? black.verdict(0.6, 2.8) : Verdict::kUnclear;
}

struct Sample {
  // It reads a copy of the stretch, for a reader would look far ahead of its block.
  void add(const ByteSource& file, const Detection& detection, uint64_t offset, uint64_t bytes,
           Interpretation interpretation) {
    const Format& format = *detection.format;
    std::vector<uint8_t> stretch(file.size_up_to(offset + bytes) - offset);
    file.read(offset, stretch);
    const BorrowedFile copy(file.name(), stretch);
    interpretation.fill = {};
    interpretation.score_scale.reset();
    // Only at the start would a refusal have the right line's number.
    interpretation.round_results = interpretation.round_results || offset > 0;
    BlockIndex block_index(format.next_index_entry);
    const Block block{.file = &copy,
                      .interpretation = &interpretation,
                      .block_index = &block_index,
                      .layout = detection.layout.get()};
    static const filter::FilterTables everything;
    filter::Allowance allowance(UINT64_MAX);
    const BlockContents contents = std::move(format.read({&block, 1}, {everything, allowance})[0]);
    add_to(notes, contents.notes);
    for (const chess::Record& record : contents.filtered.records) entries.push_back(unpack(record));
  }

  uint64_t count(const char* note) const { return notes.contains(note) ? notes.at(note) : 0; }

  std::vector<Entry> entries;
  Tally notes;
};

// Most have a fraction, and few would be as much as a fifth of a pawn.
bool seems_in_pawns(const Sample& sample) {
  uint64_t scores = 0;
  uint64_t large = 0;
  for (const Entry& entry : sample.entries) {
    scores += entry.missing.has(Field::kScore) ? 0 : 1;
    large += std::abs(entry.score) >= 20 ? 1 : 0;
  }
  return 2 * sample.count(kCutScores) > scores && 4 * large < scores;
}

View usual_view(const Detection& detection, Field field) {
  if (const auto& layout = detection.layout)
    return field == Field::kScore ? layout->score_view : layout->result_view;
  return detection.format == &epd::format() && field == Field::kScore ? View::kSideToMove
                                                                      : View::kWhite;
}

[[noreturn]] void fail_view(const ByteSource& file, const Detection& detection, Field field) {
  const Format& format = *detection.format;
  const bool seem_whites = usual_view(detection, field) != View::kWhite;
  const std::string advice =
      &format == &pgn::format()
          ? "give score_view: white if comments like {+0.69/29} are White's, side_to_move if "
            "those like [%eval 57,17] are the mover's"
          : fmt::format("they seem to be {}, so give {}_view {}",
                        seem_whites ? "White's" : "the mover's", to_string(field),
                        to_string(seem_whites ? View::kWhite : View::kSideToMove));
  fail(ErrorKind::kMismatch, "{}: read as {} usually is, its {}s favour the wrong side; {}",
       file.name(), format.name, to_string(field), advice);
}

void check_spelling(const ByteSource& file, const Sample& sample,
                    const Interpretation& interpretation) {
  if (!interpretation.pawn && seems_in_pawns(sample)) {
    fail(ErrorKind::kMismatch,
         "{}: its scores are small fractions, which would be cut to whole centipawns; if they "
         "are in pawns give the source a pawn of 1, and else one of 100",
         file.name());
  }
  // Skipping those lines as damage would leave each draw as a win or a loss.
  if (const uint64_t others = sample.count(kOtherResults);
      others > 1 && 50 * others > sample.entries.size()) {
    fail(ErrorKind::kMismatch,
         "{}: many of its results are -1 or 2, so its 0 or 1 may be a draw; write them as 1.0, 0.5 "
         "and 0.0",
         file.name());
  }
}

}  // namespace

void check_labels(const ByteSource& file, std::optional<uint64_t> size, const Detection& detection,
                  const Interpretation& interpretation) {
  const Format& format = *detection.format;
  if (!interpretation.checks_labels || format.open_views.empty()) return;
  chess::Fields in_doubt = format.open_views & detection.fields;
  if (interpretation.score_view) in_doubt.remove(Field::kScore);
  if (interpretation.result_view) in_doubt.remove(Field::kResult);
  const double pawn = kStockfishPawn / labels_of(format, interpretation).rule_scale;

  // Returns whether nothing is left in doubt.
  const auto judge = [&](const Sample& sample) {
    check_spelling(file, sample, interpretation);
    for (const Field field : {Field::kScore, Field::kResult}) {
      if (!in_doubt.has(field)) continue;
      Verdict verdict =
          field == Field::kScore ? judge_by_games(sample.entries, pawn) : Verdict::kUnclear;
      if (verdict == Verdict::kUnclear) verdict = judge_by_material(sample.entries, field, pawn);
      if (verdict == Verdict::kContradicts) fail_view(file, detection, field);
      if (verdict == Verdict::kFits) in_doubt.remove(field);
    }
    return in_doubt.empty();
  };

  Sample sample;
  for (const uint64_t bytes : {kFirstBytes, kStartBytes}) {
    sample = {};
    sample.add(file, detection, 0, bytes, interpretation);
    if (judge(sample) || file.size_up_to(bytes + 1) <= bytes) return;
  }
  // Of a file whose end is not known yet, as much is unwrapped as a reader holds anyway.
  constexpr uint64_t kMostUnwrapped = 16 * kBlockBytes;
  const uint64_t end = size ? *size : file.size_up_to(kMostUnwrapped);
  const uint64_t stride = std::max(kSpotBytes, (end - kStartBytes) / kSpots);
  for (uint64_t offset = kStartBytes; offset < end; offset += stride)
    sample.add(file, detection, offset, kSpotBytes, interpretation);
  judge(sample);
}

}  // namespace sparsefeed::formats
