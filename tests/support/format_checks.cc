#include "support/format_checks.h"

#include <algorithm>

#include "chess/fen.h"
#include "chess/notation.h"
#include "formats/catalog.h"

namespace sparsefeed::test {
namespace {

std::string broken_by_writer(const formats::Format& target, Entries entries) {
  const Written written = write_as(target, entries);
  const formats::BlockContents again = read_as(target, MemoryFile(written.bytes));
  if (!again.damage.empty()) return "its writer made damage: " + again.damage[0].cause;
  if (again.filtered.entries + written.left_out != entries.size()) return "its writer lost entries";
  if (!written.losses.empty()) return "";
  Entries returned = unpacked(again.filtered.records);
  for (Entries* list : {&entries, &returned}) {
    for (chess::Entry& entry : *list) {
      entry.position.drop_idle_en_passant();
      entry.missing = {};
    }
  }
  return returned == entries ? "" : "its writer changed an entry and did not say so";
}

std::string to_row(const chess::Entry& entry) {
  return fmt::format("{}\t{}\t{}\t{}\t{}\n", to_fen(entry.position, entry.ply), to_uci(entry.move),
                     entry.score, entry.ply, entry.result);
}

std::string to_evaluation(const chess::Entry& entry) {
  const int whites = entry.position.side_to_move == chess::Color::kWhite ? 1 : -1;
  return fmt::format(R"({{"fen":"{}","evals":[{{"pvs":[{{"cp":{},"line":"{}"}}],"depth":9}}]}}{})",
                     to_fen(entry.position, entry.ply), whites * entry.score,
                     to_uci(entry.move, true), '\n');
}

uint16_t to_monty_move(const chess::Position& position, chess::Move move) {
  using enum chess::Move::Kind;
  const int span = std::abs(index(move.to()) - index(move.from()));
  int flag = position.them() & bit(move.to()) ? 4 : 0;
  if (span == 16 && (position.pawns & bit(move.from()))) flag = 1;
  if (move.kind() == kCastling) flag = move.to() > move.from() ? 2 : 3;
  if (move.kind() == kEnPassant) flag = 5;
  if (move.kind() == kPromotion) flag += 7 + index(move.promoted());
  return static_cast<uint16_t>(index(move.from()) << 10 | index(uci_target(move)) << 4 | flag);
}

Bytes to_monty(std::span<const chess::Entry> entries) {
  Bytes bytes;
  const auto put = [&](uint64_t value, int count) {
    for (int i = 0; i < count; ++i) bytes.push_back(static_cast<uint8_t>(value >> 8 * i));
  };
  chess::Entry next;
  for (const chess::Entry& entry : entries) {
    const chess::Position& at = entry.position;
    const int whites = at.side_to_move == chess::Color::kWhite ? 1 : -1;
    if (at != next.position || entry.ply != next.ply) {
      if (!bytes.empty()) put(0, 4);
      for (const uint64_t board :
           {at.colors[1], at.straight | at.kings,
            at.knights() | at.of(chess::PieceType::kBishop) | at.kings, at.pawns | at.diagonal}) {
        put(board, 8);
      }
      put(index(at.side_to_move), 1);
      put(std::countr_zero(at.en_passant) % 64, 1);
      const auto has = [&](int square) { return at.castling_rooks >> square & 1; };
      put(8 * has(0) + 4 * has(7) + 2 * has(56) + has(63), 1);
      put(at.rule50, 1);
      put(entry.ply / 2 + 1, 2);
      put(0, 4);
      put(whites * entry.result + 1, 1);
    }
    put(to_monty_move(at, entry.move), 2);
    put(std::min(whites * entry.score, 32'767), 2);
    next = entry;
    next.position.play(entry.move);
    ++next.ply;
  }
  put(0, 4);
  return bytes;
}

}  // namespace

std::string to_pgn(std::span<const chess::Entry> entries) {
  constexpr std::array<std::string_view, 8> kAsides = {
      "",   "",   "$14 ", "(1. a3 {a ) here} (1... a6)) ", "; to the end\n", "{two\nlines} ",
      "\n", "!? "};
  std::string text;
  for (size_t first = 0, end = 0; first < entries.size(); first = end) {
    std::string moves;
    chess::Position reached = entries[first].position;
    for (end = first; end < entries.size() && entries[end].position == reached &&
                      entries[end].ply == entries[first].ply + (end - first);
         ++end) {
      const chess::Entry& entry = entries[end];
      moves += fmt::format("{}{}{} {{{:+.2f}/9 0.1s}} {}", entry.ply / 2 + 1,
                           entry.ply % 2 == 0 ? "." : "... ", to_san(entry.position, entry.move),
                           entry.score / 100.0, kAsides[end % kAsides.size()]);
      reached.play(entry.move);
    }
    const chess::Entry& start = entries[first];
    const int whites = start.position.side_to_move == chess::Color::kWhite ? 1 : -1;
    text += fmt::format("[Event \"a \\\"b\\\"\"]\n[FEN \"{0}\"]\n[Result \"{1}\"]\n\n{2}{1}\n\n",
                        to_fen(start.position, start.ply),
                        std::array{"0-1", "1/2-1/2", "1-0"}[whites * start.result + 1], moves);
  }
  return text;
}

Bytes sample_file(const formats::Format& format, uint64_t seed, size_t games) {
  const Entries entries = random_games(seed, games);
  if (format.make_writer != nullptr) return write_as(format, entries).bytes;
  if (&format == &formats::monty::format()) return to_monty(entries);
  std::string text;
  if (&format == &formats::pgn::format()) {
    text = to_pgn(entries);
  } else {
    for (const chess::Entry& entry : entries)
      text += &format == &formats::table::format() ? to_row(entry) : to_evaluation(entry);
  }
  return {text.begin(), text.end()};
}

std::string broken_promise(const formats::Format& format, const Bytes& bytes) {
  const MemoryFile file(bytes);
  Random random(make_key(bytes.size(), bytes.empty() ? 0 : bytes.back()));
  const formats::Interpretation rounding{.round_results = true};
  formats::BlockContents whole;
  try {
    whole = read_as(format, file, {.interpretation = rounding});
  } catch (const Error& error) {
    // A table is refused for a number that can be read in two ways.
    if (error.kind() == ErrorKind::kMismatch && &format == &formats::table::format()) return "";
    throw;
  }
  const Entries entries = unpacked(whole.filtered.records);
  for (const chess::Entry& entry : entries) {
    const chess::Position& position = entry.position;
    if (const char* flaw = position.flaw()) return fmt::format("an entry has {}", flaw);
    if (position.en_passant != 0 && !position.could_have_skipped(position.en_passant)) {
      return "an entry has an impossible en passant square";
    }
  }

  // In damaged binpack, a block may find a chunk that lies within another.
  const uint64_t block_bytes = &format == &formats::binpack::format()
                                   ? formats::kBlockBytes
                                   : 1 + bytes.size() / 6 + random.below(1 + bytes.size() / 2);
  const formats::BlockContents cut = read_as(
      format, file,
      {.block_bytes = block_bytes, .interpretation = rounding, .level = CpuLevel::kPortable});
  if (cut.filtered.records != whole.filtered.records || cut.damage != whole.damage ||
      cut.notes != whole.notes) {
    return fmt::format("blocks of {} bytes, read portably, give something else", block_bytes);
  }

  const formats::Format& target =
      *formats::all_formats()[random.below(formats::all_formats().size())];
  if (target.make_writer == nullptr) return "";
  const std::string broken = broken_by_writer(target, entries);
  return broken.empty() ? "" : fmt::format("{}: {}", target.name, broken);
}

}  // namespace sparsefeed::test
