#include "offline/dump.h"

#include <cerrno>
#include <cstdio>

#include "chess/fen.h"
#include "offline/calibration.h"
#include "offline/paths.h"
#include "positions/keys.h"

namespace sparsefeed::offline {
namespace {

using chess::Field;

class Lister {
 public:
  void print(const formats::BlockContents& contents, uint64_t block) {
    const filter::FilterResult& kept = contents.filtered;
    for (size_t i = 0; i < kept.records.size(); ++i) {
      const chess::Entry entry = unpack(kept.records[i]);
      chess960_ = chess960_ || entry.position.unorthodox_rooks() != 0;
      const auto if_known = [&](Field field, std::string text) {
        return entry.missing.has(field) ? "-" : std::move(text);
      };
      const std::string line =
          fmt::format("{}\t{}\t{}\t{}\t{}{}\n", to_fen(entry.position, entry.ply, chess960_),
                      if_known(Field::kMove, to_uci(entry.move, chess960_)),
                      if_known(Field::kScore, score_text(entry.score, contents.spells_mates)),
                      if_known(Field::kPly, std::to_string(entry.ply)),
                      if_known(Field::kResult, std::to_string(entry.result)),
                      kept.numbers.empty() ? "" : fmt::format("\t{}\t{}", block, kept.numbers[i]));
      if (std::fputs(line.c_str(), stdout) == EOF)
        fail_errno(errno, "standard output", "cannot write");
    }
    if (std::fflush(stdout) != 0) fail_errno(errno, "standard output", "cannot write");
  }

 private:
  static std::string score_text(int score, bool spells_mates) {
    const int plies = chess::Entry::kMate - std::abs(score);
    if (!spells_mates || plies < 0 || std::abs(score) < chess::Entry::kLeastMate) {
      return std::to_string(score);
    }
    return fmt::format("#{}{}", score < 0 ? "-" : "", (plies + 1) / 2);
  }

  bool chess960_ = false;  // no format but PGN says so, and the first such position is the sign
};

void warn(const std::string& message) { fmt::print(stderr, "sparsefeed: warning: {}\n", message); }

}  // namespace

void dump(const Dump& options, const Session& session) {
  const formats::Needs needs = formats::needs_of(options.filter, options.own);
  const FileLocation location = locate(options.file, session);
  auto file = PositionFile::examine_local(location, options.interpretation);
  if (options.filter) warn_of_idle_settings(*options.filter, session.terminal);
  if (file.is_empty()) warn(file.location.name + ": the file is empty");
  file.require(needs);
  const filter::Settings without_filter{.skip_no_score = options.own.needs().has(Field::kScore)};
  const SourceToSample source{{&file, 1},
                              {},
                              {options.filter.value_or(without_filter).with(options.own)},
                              fields_in(needs)};
  filter::FilterTables tables = *calibrate({&source, 1}, session)[0];
  if (options.origins) tables = tables.numbering();
  session.terminal.print("");  // it erases the line of progress
  positions::FileReader reader(file);
  reader.check_labels();
  Lister lister;
  formats::Tally notes;
  uint64_t read = 0;
  uint64_t kept = 0;
  // Printing is far slower than decoding, so several blocks at once would buy nothing but memory.
  for (positions::FileReader::Request next{&reader}; reader.has_block(next.index); ++next.index) {
    reader.release_before(next.index);
    next.key = positions::draw_key(options.seed, 0, 0, next.index);
    filter::Allowance allowance(UINT64_MAX);
    const formats::BlockContents contents = std::move(positions::FileReader::read(
        {&next, 1}, {.tables = tables, .allowance = allowance, .needs = fields_in(needs)})[0]);
    lister.print(contents, next.index);
    read += contents.filtered.entries;
    kept += contents.filtered.records.size();
    formats::add_to(notes, contents.notes);
    for (const Damage& damage : contents.damage) {
      if (options.stop_at_damage) throw Error(ErrorKind::kDamaged, damage.message());
      warn(damage.message());
    }
  }
  for (const auto& [note, count] : notes)
    warn(fmt::format("{}: {} {}", file.location.name, count, note));
  if (read > 0 && kept == 0) {
    fail(
        ErrorKind::kMismatch,
        "{}: the filter keeps nothing of its {}; `sparsefeed inspect` shows what each rule or term "
        "of keep removes",
        file.location.name, count_text(read, "position"));
  }
}

}  // namespace sparsefeed::offline
