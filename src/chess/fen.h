// Positions as text.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "chess/position.h"

namespace sparsefeed::chess {

inline constexpr std::string_view kStartFen =
    "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
inline constexpr std::string_view kPieceLetters = "PNBRQKpnbrqk";
inline constexpr int kLargestMoveNumber = 32768;

// Some tools count moves from 0.
constexpr uint16_t ply_at(int move_number, Color side_to_move) {
  return static_cast<uint16_t>(2 * (move_number > 0 ? move_number - 1 : 0) + index(side_to_move));
}

// What other programs overlook in a FEN, and what was cleaned away for that.
struct FenRepairs {
  bool any() const { return castling || en_passant || punctuation; }

  bool castling = false;     // a right without its king and rook
  bool en_passant = false;   // a square that no pawn has skipped
  bool punctuation = false;  // a slash after the board, a semicolon at the end, or capitals
};

// Sets the entry's position and ply. Fields after the second may be left out, and the ply is then
// missing. Castling rights may name rook files. An en passant square is kept only if the capture is
// legal. Throws an Error that says what is wrong. Without `repairs`, those are errors too.
Entry parse_fen(std::string_view fen, FenRepairs* repairs = nullptr);

// The same for two to six fields that lie in one text, in order.
Entry parse_fen_fields(std::span<const std::string_view> fields, FenRepairs* repairs = nullptr);

std::string name_of(Square square);

// With `chess960`, castling is always written by the rook's file or square. Without, it is written
// so only where orthodox chess has no way to.
std::string to_fen(const Position& position, int ply, bool chess960 = false);

// The first four fields alone.
void append_position(const Position& position, std::string& text, bool chess960 = false);

// No move is 0000.
std::string to_uci(Move move, bool chess960 = false);

}  // namespace sparsefeed::chess
