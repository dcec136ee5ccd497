// marlinformat's record, which also opens each game of viriformat.
#pragma once

#include "chess/fen.h"
#include "formats/records/nibble_board.h"
#include "formats/views.h"

namespace sparsefeed::formats::marlin {

inline constexpr uint8_t kNoEnPassant = 64;

// Score and result are White's.
struct Stored {
  NibbleBoard board;
  uint8_t en_passant : 7;
  bool black_to_move : 1;
  uint8_t rule50;
  uint16_t move_number;
  int16_t score;
  uint8_t result;  // 0 for a loss
  uint8_t spare;
};

static_assert(sizeof(Stored) == 32);

Stored encode(const chess::Entry& entry, uint16_t move_number, int16_t whites_score);

inline constexpr const char* kSpareBits = "records or games had unused bits set";

// The record without what the format's own library ignores: piece codes past the last piece, and
// the value of an en passant square that is off the board.
Stored without_spare_bits(Stored stored);

// Returns what is wrong with it, or null once `record` is filled. The en passant square is kept as
// stored, though no pawn may be able to take there.
template <class BitKit>
const char* decode(const Stored& stored, chess::Record& record) {
  const auto planes = NibblePlanes::of<BitKit>(stored.board);
  if (const char* flaw = planes.flaw()) return flaw;

  const auto if_king_is_on = [&](uint32_t rank) { return planes.kings() & rank ? rank : 0; };
  if (planes.castling_rooks() != 0 &&
      (planes.castling_rooks() & ~if_king_is_on(planes.on_first_rank() & ~planes.black()) &
       ~if_king_is_on(planes.on_last_rank() & planes.black())) != 0) {
    return "a castling right without king and rook at home";
  }

  const bool black = stored.black_to_move;
  uint32_t capturable = 0;
  if (const int skipped = stored.en_passant; skipped != kNoEnPassant) {
    if (skipped / 8 == (black ? 2 : 5) && planes.piece_on(skipped) == 0) {
      capturable = planes.piece_on(skipped ^ 8) & planes.pawns() &
                   (black ? ~planes.black() : planes.black());
    }
    if (capturable == 0) return "an impossible en passant square";
  }
  if (stored.result > 2) return "an invalid result";
  if (stored.move_number > chess::kLargestMoveNumber) return "a move number above 32,768";

  planes.write_board(record, capturable);
  record.move = {};
  record.score = turn_score(stored.score, black);
  record.ply = chess::ply_at(stored.move_number, static_cast<chess::Color>(black));
  record.rule50 = stored.rule50;
  record.set_flags(turn_result(stored.result - 1, black), black, {chess::Field::kMove});
  return nullptr;
}

}  // namespace sparsefeed::formats::marlin
