#include <cerrno>
#include <cstdio>

#include "chess/fen.h"
#include "formats/catalog.h"
#include "positions/file_reader.h"
#include "server/cli/offline/commands.h"

namespace sparsefeed::server {
namespace {

using chess::Field;

class Lister {
 public:
  explicit Lister(const formats::Format& format)
      : counts_mates_(&format == &formats::pgn::format()) {}

  void print(std::span<const chess::Record> records) {
    for (const chess::Record& record : records) {
      const chess::Entry entry = unpack(record);
      chess960_ = chess960_ || entry.position.unorthodox_rooks() != 0;
      const auto if_known = [&](Field field, std::string text) {
        return entry.missing.has(field) ? "-" : std::move(text);
      };
      const std::string line =
          fmt::format("{}\t{}\t{}\t{}\t{}\n", to_fen(entry.position, entry.ply, chess960_),
                      if_known(Field::kMove, to_uci(entry.move, chess960_)),
                      if_known(Field::kScore, score_text(entry.score)),
                      if_known(Field::kPly, std::to_string(entry.ply)),
                      if_known(Field::kResult, std::to_string(entry.result)));
      if (std::fputs(line.c_str(), stdout) == EOF)
        fail_errno(errno, "standard output", "cannot write");
    }
    if (std::fflush(stdout) != 0) fail_errno(errno, "standard output", "cannot write");
  }

 private:
  std::string score_text(int score) const {
    const int plies = chess::Entry::kMate - std::abs(score);
    if (!counts_mates_ || plies < 0 || std::abs(score) < chess::Entry::kLeastMate) {
      return std::to_string(score);
    }
    return fmt::format("#{}{}", score < 0 ? "-" : "", (plies + 1) / 2);
  }

  bool counts_mates_;
  bool chess960_ = false;  // no format but PGN says so, and the first such position is the sign
};

void warn(const std::string& message) { fmt::print(stderr, "sparsefeed: warning: {}\n", message); }

}  // namespace

void dump(const DumpOptions& options) {
  const auto file = positions::PositionFile::examine_local({options.file.string(), options.file},
                                                           options.interpretation);
  positions::FileReader reader(file);
  if (file.is_empty()) warn(file.location.name + ": the file is empty");
  reader.check_labels();
  const filter::FilterTables everything;
  Lister lister(file.format());
  formats::Tally notes;
  // Printing is far slower than decoding, so several blocks at once would buy nothing but memory.
  for (positions::FileReader::Request next{&reader}; reader.has_block(next.index); ++next.index) {
    reader.release_before(next.index);
    filter::Allowance allowance(UINT64_MAX);
    const formats::BlockContents contents =
        std::move(positions::FileReader::read({&next, 1}, {everything, allowance})[0]);
    lister.print(contents.filtered.records);
    formats::add_to(notes, contents.notes);
    for (const Damage& damage : contents.damage) {
      if (options.on_damage == "error") throw Error(ErrorKind::kDamaged, damage.message());
      warn(damage.message());
    }
  }
  for (const auto& [note, count] : notes)
    warn(fmt::format("{}: {} {}", file.location.name, count, note));
}

}  // namespace sparsefeed::server
