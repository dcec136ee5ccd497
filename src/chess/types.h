#pragma once

#include <cstdint>

namespace sparsefeed::chess {

enum class Color : uint8_t { kWhite, kBlack };

constexpr Color operator~(Color color) { return static_cast<Color>(static_cast<int>(color) ^ 1); }
constexpr int index(Color color) { return static_cast<int>(color); }

enum class PieceType : uint8_t { kPawn, kKnight, kBishop, kRook, kQueen, kKing };

constexpr int index(PieceType type) { return static_cast<int>(type); }

// 8 * rank + file: a1 is 0, h1 is 7 and h8 is 63.
enum class Square : uint8_t {};

constexpr int index(Square square) { return static_cast<int>(square); }
constexpr Square make_square(int file, int rank) { return static_cast<Square>(8 * rank + file); }
constexpr int file_of(Square square) { return index(square) & 7; }
constexpr int rank_of(Square square) { return index(square) >> 3; }

// Castling goes from the king's square to the rook's, which also serves Chess960.
// The sixteen bits are laid out as in a binpack stem; all zero is "no move".
class Move {
 public:
  enum class Kind : uint8_t { kOrdinary, kPromotion, kCastling, kEnPassant };

  constexpr Move() = default;
  constexpr Move(Square from, Square to, Kind kind = Kind::kOrdinary,
                 PieceType promoted = PieceType::kKnight)
      : bits_(static_cast<uint16_t>(static_cast<int>(kind) << 14 | index(from) << 8 |
                                    index(to) << 2 | (index(promoted) - 1))) {}

  static constexpr Move from_bits(uint16_t bits) {
    Move move;
    move.bits_ = bits;
    return move;
  }

  constexpr uint16_t bits() const { return bits_; }
  constexpr Square from() const { return static_cast<Square>(bits_ >> 8 & 63); }
  constexpr Square to() const { return static_cast<Square>(bits_ >> 2 & 63); }
  constexpr Kind kind() const { return static_cast<Kind>(bits_ >> 14); }
  constexpr PieceType promoted() const { return static_cast<PieceType>((bits_ & 3) + 1); }

  constexpr bool operator==(const Move&) const = default;

 private:
  uint16_t bits_ = 0;
};

// nnue-pytorch changed what its feature names and filter settings mean, so a stream names one.
enum class Convention : uint8_t { kNnue2026, kNnue2025 };

constexpr const char* to_string(Convention convention) {
  return convention == Convention::kNnue2026 ? "nnue-2026" : "nnue-2025";
}

}  // namespace sparsefeed::chess
