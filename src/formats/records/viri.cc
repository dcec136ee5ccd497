// viriformat: games, each a marlinformat record, then moves with scores, then four zero bytes.
// Damage drops the game that it is in.

#include <cstring>
#include <cwchar>
#include <optional>

#include "chess/moves.h"
#include "formats/catalog.h"
#include "formats/entry_sink.h"
#include "formats/kernels.h"
#include "formats/records/marlin.h"
#include "formats/records/viri_moves.h"

namespace sparsefeed::formats::viri {
namespace {

using chess::Entry;
using chess::Move;

// As many as there are plies.
constexpr size_t kMostMoves = size_t{1} << 16;

constexpr size_t kHeaderPairs = sizeof(marlin::Stored) / sizeof(Pair);
constexpr std::array kKinds = {Move::Kind::kOrdinary, Move::Kind::kEnPassant, Move::Kind::kCastling,
                               Move::Kind::kPromotion};

Move to_move(uint16_t stored) {
  return {static_cast<chess::Square>(stored & 63), static_cast<chess::Square>(stored >> 6 & 63),
          stored >> 14 == 0 ? kKinds[0] : kKinds[stored >> 14],
          static_cast<chess::PieceType>(1 + (stored >> 12 & 3))};
}

uint16_t to_stored(Move move) {
  const auto kind = std::ranges::find(kKinds, move.kind()) - kKinds.begin();
  return static_cast<uint16_t>(kind << 14 | (index(move.promoted()) - 1) << 12 |
                               index(move.to()) << 6 | index(move.from()));
}

// This format has an en passant square whenever an enemy pawn stands beside the pushed one.
void play(chess::Position& position, Move move) {
  position.play(move, [](chess::Bitboard /*skipped*/) { return true; });
}

// The whole pairs from `begin` up to `end`, or to the end of the file.
void load(const ByteSource& file, uint64_t begin, uint64_t end, std::vector<Pair>& pairs) {
  pairs.resize((std::max(begin, file.size_up_to(end)) - begin) / sizeof(Pair));
  if (pairs.empty()) return;
  file.read(begin, {reinterpret_cast<uint8_t*>(pairs.data()), pairs.size() * sizeof(Pair)});
}

// The first four zeros from `at` on, or else the end. A wide character is as large as a pair, and
// the C library searches for one with vector instructions.
size_t zeros_from(std::span<const Pair> pairs, size_t at) {
  static_assert(sizeof(wchar_t) == sizeof(Pair) && alignof(wchar_t) <= alignof(Pair));
  if (at >= pairs.size()) return at;
  const auto* first = reinterpret_cast<const wchar_t*>(pairs.data());
  const wchar_t* found = std::wmemchr(first + at, 0, pairs.size() - at);
  return found != nullptr ? found - first : pairs.size();
}

// Where the walk through the file stands on entering a block.
struct WalkState {
  static WalkState from_bits(uint64_t bits) { return {bits >> 1, (bits & 1) != 0}; }
  uint64_t bits() const { return offset << 1 | (within_moves ? 1 : 0); }

  uint64_t offset;
  bool within_moves;  // else a game starts there
};

// Only the four zeros count here, so a damaged game does not hide the next.
uint64_t next_index_entry(const Block& block, uint64_t entry) {
  auto [offset, within_moves] = WalkState::from_bits(entry);
  std::vector<Pair> pairs;
  load(*block.file, offset, block.end() + sizeof(Pair) - 1, pairs);
  size_t at = 0;
  while (at < pairs.size()) {
    if (!within_moves) at += kHeaderPairs;
    at = zeros_from(pairs, at);
    within_moves = at >= pairs.size();
    if (!within_moves) ++at;
  }
  return WalkState{offset + at * sizeof(Pair), within_moves}.bits();
}

[[gnu::noinline]] void report(EntrySink& sink, uint64_t game, std::string_view fault,
                              std::optional<uint64_t> place = std::nullopt) {
  sink.report(game, [&] {
    return fmt::format("the game at byte {} has {}{}", game, fault,
                       place ? fmt::format(", at byte {}", *place) : "");
  });
}

// `game` is a header and its moves, and lies at `offset`.
template <class BitKit>
void take_game(std::span<const Pair> game, uint64_t offset, std::vector<chess::Record>& records,
               EntrySink& sink) {
  marlin::Stored header;
  std::memcpy(&header, game.data(), sizeof(header));
  chess::Record start;
  bool has_spare_bits = marlin::decode<BitKit>(header, start) != nullptr;
  if (has_spare_bits) {
    if (const char* fault = marlin::decode<BitKit>(marlin::without_spare_bits(header), start))
      return report(sink, offset, fault);
  }

  const std::span<const Pair> moves = game.subspan(kHeaderPairs);
  if (records.size() < moves.size()) records.resize(moves.size());
  Entry entry = chess::unpack_with<BitKit>(start);
  entry.missing = {};
  for (size_t i = 0; i < moves.size(); ++i) {
    if constexpr (!std::is_same_v<BitKit, chess::PortableKit>) {
      i += take_ordinary_moves<BitKit>(moves.subspan(i), entry, &records[i]);
      if (i == moves.size()) break;
    }
    const Pair& pair = moves[i];
    entry.move = to_move(pair.move);
    if (!chess::fits(entry.position, entry.move)) [[unlikely]] {
      // Only a promotion has a use for the bits that name a piece.
      if (entry.move.kind() != Move::Kind::kPromotion)
        entry.move = Move(entry.move.from(), entry.move.to(), entry.move.kind());
      if (!chess::fits(entry.position, entry.move)) {
        return report(sink, offset, "a move that does not fit the board",
                      offset + (&pair - game.data()) * sizeof(Pair));
      }
      has_spare_bits = true;
    }
    entry.score = turn_score(pair.score, entry.position.side_to_move == chess::Color::kBlack);
    chess::pack_with<BitKit>(entry, records[i]);
    play(entry.position, entry.move);
    entry.result = static_cast<int8_t>(-entry.result);
    if (entry.ply < UINT16_MAX) ++entry.ply;
  }
  if (has_spare_bits) sink.note_repair(marlin::kSpareBits);
  sink.begin_game(std::span(records).first(moves.size()));
  sink.take(std::span(records).first(moves.size()), {});
}

struct Reader {
  template <class BitKit>
  static BlockContents read(const Block& block, const ReadOptions& options) {
    constexpr size_t kLongestGame = kHeaderPairs + kMostMoves + 1;
    const auto [begin, within_moves] = WalkState::from_bits(block.block_index->of(block));
    const uint64_t end = block.file->size_up_to(block.end());
    std::vector<Pair> buffer;
    load(*block.file, begin, block.end() + kLongestGame * sizeof(Pair), buffer);
    const std::span<const Pair> pairs = buffer;

    EntrySink sink(format(), block, options,
                   std::min<size_t>(pairs.size(), block.bytes / sizeof(Pair)));
    std::vector<chess::Record> records;
    uint64_t bytes = 0;
    for (size_t at = within_moves ? zeros_from(pairs, 0) + 1 : 0; at <= pairs.size();) {
      const uint64_t offset = begin + at * sizeof(Pair);
      if (offset < block.begin() || offset >= end) break;
      const size_t zeros = zeros_from(pairs, at + kHeaderPairs);
      if (zeros - at >= kLongestGame) {
        report(sink, offset, "more than 65,536 moves");
      } else if (zeros >= pairs.size()) {
        report(sink, offset, "no end (an incomplete download?)");
      } else {
        take_game<BitKit>(pairs.subspan(at, zeros - at), offset, records, sink);
      }
      bytes += (zeros + 1 - at) * sizeof(Pair);
      at = zeros + 1;
    }
    return std::move(sink).finish(bytes);
  }
};

class ViriWriter final : public Writer {
 public:
  using Writer::Writer;

  void add(Entry entry) override {
    if (!chess::fits(entry.position, entry.move)) return lose(Loss::kLeftOutWithoutMove);
    const uint16_t number = move_number(entry);
    if (!continues_game(entry)) {
      end_game();
      const marlin::Stored header = marlin::encode(entry, number, 0);
      put(&header, sizeof(header));
    }
    const Pair pair{to_stored(entry.move), whites_score(entry)};
    put(&pair, sizeof(pair));
    previous_ = entry;
  }

  void finish() override {
    end_game();
    flush();
  }

 private:
  bool continues_game(const Entry& entry) const {
    if (!previous_ || entry.result != -previous_->result || entry.ply != previous_->ply + 1) {
      return false;
    }
    chess::Position reached = previous_->position;
    play(reached, previous_->move);
    if (reached == entry.position) return true;
    // The formats differ over a square that no pawn can take on.
    chess::Position given = entry.position;
    given.drop_idle_en_passant();
    const bool still_fits = chess::fits(reached, entry.move);
    reached.drop_idle_en_passant();
    return reached == given && still_fits;
  }

  void end_game() {
    constexpr Pair kZeros{};
    if (previous_) put(&kZeros, sizeof(kZeros));
    previous_.reset();
  }

  std::optional<Entry> previous_;
};

}  // namespace

const Format& format() {
  static const Format format{.name = "viriformat",
                             .extensions = {".vf", ".viri", ".bin", ".binpack"},
                             .has_games = true,
                             .read = read_with_kernels<Reader>,
                             .next_index_entry = next_index_entry,
                             .make_writer = make_writer<ViriWriter>,
                             .needed_to_write = chess::Fields::all()};
  return format;
}

}  // namespace sparsefeed::formats::viri
