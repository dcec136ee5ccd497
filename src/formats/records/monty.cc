// montyformat's value games: each a header, then moves with White's scores, then four zero bytes.
// Damage drops the game that it is in.

#include <algorithm>
#include <cstring>

#include "chess/fen.h"
#include "chess/moves.h"
#include "formats/catalog.h"
#include "formats/entry_sink.h"
#include "formats/text/notes.h"
#include "formats/views.h"

namespace sparsefeed::formats::monty {
namespace {

using chess::Bitboard;
using chess::Color;
using chess::Entry;
using chess::Move;
using Bytes = std::span<const uint8_t>;

struct [[gnu::packed]] Header {
  uint64_t black;
  uint64_t rooks_queens_kings;
  uint64_t knights_bishops_kings;
  uint64_t pawns_bishops_queens;
  uint8_t black_to_move;
  uint8_t en_passant;  // 0 for none
  uint8_t rights;      // from bit 3 down: White's long and short, Black's long and short
  uint8_t rule50;
  uint16_t move_number;
  uint32_t rook_files;  // a byte for each right; all zero for the corners
  uint8_t result;       // White's, 0 for a loss
};

static_assert(sizeof(Header) == 43);

struct Pair {
  uint16_t move;
  int16_t score;
};

constexpr size_t kMostMoves = size_t{1} << 16;
constexpr size_t kLongestGame = sizeof(Header) + (kMostMoves + 1) * sizeof(Pair);

template <class T>
T stored_at(Bytes bytes, size_t at) {
  T value;
  std::memcpy(&value, &bytes[at], sizeof(T));
  return value;
}

const char* read_rights(const Header& header, chess::Position& position) {
  if (header.rights > 15) return "invalid castling rights";
  const uint32_t files = header.rook_files != 0 ? header.rook_files : 0x07000700;
  for (int right = 0; right < 4; ++right) {
    if ((header.rights & 8 >> right) == 0) continue;
    const Color color = right < 2 ? Color::kWhite : Color::kBlack;
    const int file = static_cast<int>(files >> 8 * right & 255);
    const Bitboard home = position.of(color) & chess::rank_mask(color, 0);
    const Bitboard rook =
        file < 8 ? home & position.of(chess::PieceType::kRook) & chess::file_mask(file) : 0;
    if (rook == 0 || (home & position.kings) == 0)
      return "a castling right without king and rook at home";
    position.castling_rooks |= rook;
  }
  return nullptr;
}

// Returns what is wrong with it, or null once `entry` is filled.
const char* read_header(const Header& header, Entry& entry) {
  const Bitboard first = header.rooks_queens_kings;
  const Bitboard second = header.knights_bishops_kings;
  const Bitboard third = header.pawns_bishops_queens;
  const Bitboard occupied = first | second | third;
  if ((first & second & third) != 0 || (header.black & ~occupied) != 0) return "an invalid piece";
  if (header.black_to_move > 1) return "an invalid side to move";
  if (header.result > 2) return "an invalid result";
  if (header.move_number > chess::kLargestMoveNumber) return "a move number above 32,768";
  chess::Position& position = entry.position;
  position = {.colors = {occupied & ~header.black, header.black},
              .pawns = third & ~(first | second),
              .diagonal = third & (first | second),
              .straight = first & ~second,
              .kings = first & second,
              .side_to_move = static_cast<Color>(header.black_to_move),
              .rule50 = header.rule50};
  if (const char* flaw = position.flaw()) return flaw;
  if (const char* fault = read_rights(header, position)) return fault;
  if (header.en_passant != 0) {
    position.en_passant = header.en_passant < 64 ? Bitboard{1} << header.en_passant : 0;
    if (!position.could_have_skipped(position.en_passant)) return "an impossible en passant square";
    position.drop_idle_en_passant();
  }
  entry.ply = chess::ply_at(header.move_number, position.side_to_move);
  entry.result = turn_result(header.result - 1, header.black_to_move != 0);
  return nullptr;
}

// No move if the flags contradict the board.
Move to_move(uint16_t stored, const chess::Position& position) {
  enum Flag : uint8_t { kShort = 2, kLong = 3, kCapture = 4, kEnPassant = 5, kPromotion = 8 };
  const auto from = static_cast<chess::Square>(stored >> 10);
  const auto to = static_cast<chess::Square>(stored >> 4 & 63);
  const int flag = stored & 15;
  if (flag == kShort || flag == kLong) {
    const Bitboard queenside = bit(from) - 1;
    const Bitboard rooks =
        position.castling_rooks & position.us() & (flag == kLong ? queenside : ~queenside);
    return rooks == 0 ? Move() : Move(from, chess::lowest(rooks), Move::Kind::kCastling);
  }
  if (flag == kEnPassant) return {from, to, Move::Kind::kEnPassant};
  if (((flag & kCapture) != 0) != ((position.them() & bit(to)) != 0)) return {};
  if (flag < kPromotion) return flag > kEnPassant ? Move() : Move(from, to);
  return {from, to, Move::Kind::kPromotion, static_cast<chess::PieceType>(1 + flag % 4)};
}

std::vector<uint8_t> load(const ByteSource& file, uint64_t begin, uint64_t end) {
  std::vector<uint8_t> bytes(std::max(begin, file.size_up_to(end)) - begin);
  if (!bytes.empty()) file.read(begin, bytes);
  return bytes;
}

bool has_pair_at(Bytes bytes, size_t at) { return at + sizeof(Pair) <= bytes.size(); }

// The first pair from `at` on that is zeros, or that the bytes end in.
size_t zeros_from(Bytes bytes, size_t at) {
  while (has_pair_at(bytes, at) && stored_at<uint32_t>(bytes, at) != 0) at += sizeof(Pair);
  return at;
}

// An index entry is twice the offset at which the walk enters a block, plus one if that is among a
// game's moves. Only the four zeros count here, so a damaged game does not hide the next.
uint64_t next_index_entry(const Block& block, uint64_t entry) {
  const uint64_t begin = entry / 2;
  bool within_moves = entry % 2 != 0;
  const std::vector<uint8_t> bytes = load(*block.file, begin, block.end() + sizeof(Pair) - 1);
  size_t at = 0;
  while (has_pair_at(bytes, at)) {
    at = zeros_from(bytes, within_moves ? at : at + sizeof(Header));
    within_moves = !has_pair_at(bytes, at);
    if (!within_moves) at += sizeof(Pair);
  }
  return 2 * (begin + at) + (within_moves ? 1 : 0);
}

// `game` is a header and its moves. Returns what is wrong with it.
const char* take_game(Bytes game, std::vector<Entry>& entries, chess::Packer pack,
                      EntrySink& sink) {
  Entry entry;
  if (const char* fault = read_header(stored_at<Header>(game, 0), entry)) return fault;
  entries.clear();
  uint64_t clamped = 0;
  for (size_t at = sizeof(Header); at < game.size(); at += sizeof(Pair)) {
    const auto [move, score] = stored_at<Pair>(game, at);
    entry.move = to_move(move, entry.position);
    if (!chess::fits(entry.position, entry.move))
      return "a move that does not fit the board (or is it a file of policy games?)";
    // A certain result saturates the score, and is no mate in so many plies.
    const int within = std::clamp<int>(score, 1 - Entry::kLeastMate, Entry::kLeastMate - 1);
    clamped += within != score ? 1 : 0;
    entry.score = turn_score(within, entry.position.side_to_move == Color::kBlack);
    entries.push_back(entry);
    entry.position.play(entry.move);
    entry.result = static_cast<int8_t>(-entry.result);
    if (entry.ply < UINT16_MAX) ++entry.ply;
  }
  if (clamped > 0) sink.note(kClampedBelowMates, clamped);
  sink.begin_game(entries);
  for (Entry& each : entries) sink.take(each, pack);
  return nullptr;
}

BlockContents read_block(const Block& block, const ReadOptions& options) {
  const uint64_t index_entry = block.block_index->of(block);
  const uint64_t begin = index_entry / 2;
  const uint64_t end = block.file->size_up_to(block.end());
  const std::vector<uint8_t> buffer = load(*block.file, begin, block.end() + kLongestGame);
  const Bytes bytes = buffer;
  const chess::Packer pack =
      options.level == CpuLevel::kPortable ? chess::kPortablePacker : chess::fastest_packer();

  EntrySink sink(format(), block, options,
                 std::min<size_t>(bytes.size(), block.bytes) / sizeof(Pair));
  std::vector<Entry> entries;
  uint64_t taken = 0;
  for (size_t at = index_entry % 2 != 0 ? zeros_from(bytes, 0) + sizeof(Pair) : 0;
       begin + at >= block.begin() && begin + at < end;) {
    const size_t zeros = zeros_from(bytes, at + sizeof(Header));
    const char* fault = zeros - at >= kLongestGame ? "more than 65,536 moves"
                        : !has_pair_at(bytes, zeros)
                            ? "no end (an incomplete download?)"
                            : take_game(bytes.subspan(at, zeros - at), entries, pack, sink);
    if (fault != nullptr) {
      sink.report(begin + at,
                  [&] { return fmt::format("the game at byte {} has {}", begin + at, fault); });
    }
    taken += zeros + sizeof(Pair) - at;
    at = zeros + sizeof(Pair);
  }
  return std::move(sink).finish(taken);
}

std::vector<BlockContents> read(std::span<const Block> blocks, const ReadOptions& options) {
  std::vector<BlockContents> contents;
  contents.reserve(blocks.size());
  for (const Block& block : blocks) contents.push_back(read_block(block, options));
  return contents;
}

}  // namespace

const Format& format() {
  static const Format format{.name = "montyformat",
                             .extensions = {".monty", ".binpack"},
                             .has_games = true,
                             .read = read,
                             .next_index_entry = next_index_entry};
  return format;
}

}  // namespace sparsefeed::formats::monty
