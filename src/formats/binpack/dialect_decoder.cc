#include "formats/binpack/dialect_decoder.h"

namespace sparsefeed::formats::binpack {
namespace {

using chess::Bitboard;
using chess::Move;
using chess::Position;

// The writer ends rights by square: with any move from or to the rook's corner, or e1 or e8.
Bitboard rights_after(const Position& before, Move move) {
  const Bitboard touched = bit(move.from()) | bit(move.to());
  const Bitboard homes = touched & chess::file_mask(4);
  Bitboard ended = touched | homes >> 4 | homes << 3;
  if (move.kind() == Move::Kind::kCastling) ended |= before.us();
  return before.castling_rooks & ~ended;
}

// The old test of whether a capture bares the king saw the pushed pawn on both of its squares.
Bitboard old_en_passant(const Position& after, Move move) {
  const chess::Color mover = after.side_to_move;
  const Bitboard pushed = bit(move.to()) & after.pawns;
  const Bitboard skipped = chess::forward(mover, pushed) & chess::forward(~mover, bit(move.from()));
  if (skipped == 0) return 0;
  const chess::Square king = after.king(mover);
  for (Bitboard capturers = chess::beside(pushed) & after.pawns & after.us(); capturers != 0;) {
    const Bitboard blockers =
        (after.occupied() ^ bit(chess::pop_lowest(capturers))) | skipped | bit(move.from());
    const Bitboard attackers = (chess::bishop_attacks(king, blockers) & after.diagonal) |
                               (chess::rook_attacks(king, blockers) & after.straight);
    if ((attackers & after.them()) == 0) return skipped;
  }
  return 0;
}

}  // namespace

std::optional<Dialect> DialectDecoder::dialect_of(std::span<const uint8_t> payload) {
  for (const Dialect dialect : {Dialect::kChess960Rights, Dialect::kOldEnPassant}) {
    DialectDecoder trial(payload, dialect);
    for (chess::Entry entry; trial.next(entry);) {
    }
    if (!trial.has_fault_) return dialect;
  }
  return std::nullopt;
}

bool DialectDecoder::next(chess::Entry& entry) {
  if (!decoder_.next(entry)) {
    has_fault_ = decoder_.fault().has_value();
    return false;
  }
  Position& position = entry.position;
  const Move move = entry.move;
  if (decoder_.chain().remaining > 0) {
    has_fault_ = move.kind() == Move::Kind::kCastling && rank_of(move.from()) != rank_of(move.to());
    if (has_fault_) return false;
    Position& after = decoder_.chain().position;
    after.castling_rooks = rights_after(position, move);
    if (dialect_ == Dialect::kOldEnPassant) after.en_passant = old_en_passant(after, move);
  }
  if (const Bitboard unorthodox = position.unorthodox_rooks()) {
    position.castling_rooks ^= unorthodox;
    ++dropped_rights_;
  }
  if (dialect_ == Dialect::kOldEnPassant && position.en_passant != 0) {
    position.drop_idle_en_passant();
    dropped_squares_ += position.en_passant == 0 ? 1 : 0;
  }
  return true;
}

}  // namespace sparsefeed::formats::binpack
