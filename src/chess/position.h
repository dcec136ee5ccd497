#pragma once

#include <array>
#include <cstdint>

#include "chess/attacks.h"
#include "chess/fields.h"

namespace sparsefeed::chess {

// Where king and rook stand after a castling move.
struct CastledSquares {
  explicit constexpr CastledSquares(Move move)
      : king(make_square(move.to() > move.from() ? 6 : 2, rank_of(move.from()))),
        rook(make_square(move.to() > move.from() ? 5 : 3, rank_of(move.from()))) {}

  Square king;
  Square rook;
};

// The square that UCI writes a move as going to: in orthodox castling the king's, not the rook's.
constexpr Square uci_target(Move move) {
  const bool king_steps = move.kind() == Move::Kind::kCastling && file_of(move.from()) == 4 &&
                          (bit(move.to()) & (kFileA | kFileH)) != 0;
  return king_steps ? CastledSquares(move).king : move.to();
}

// A position as plain bitboards, much as the vector decoder keeps it per lane. Queens are
// in both slider sets, and knights are what is left over.
//
// Whoever builds one from outside input checks it with `flaw` first; the rest relies on that. It is
// all inline so that each kernel compiles it with its own instructions.
struct Position {
  std::array<Bitboard, 2> colors{};
  Bitboard pawns = 0;
  Bitboard diagonal = 0;
  Bitboard straight = 0;
  Bitboard kings = 0;
  Bitboard castling_rooks = 0;
  Bitboard en_passant = 0;  // the square that a pawn just skipped
  Color side_to_move = Color::kWhite;
  uint8_t rule50 = 0;

  bool operator==(const Position&) const = default;

  Bitboard occupied() const { return colors[0] | colors[1]; }
  Bitboard of(Color color) const { return colors[index(color)]; }
  Bitboard us() const { return of(side_to_move); }
  Bitboard them() const { return of(~side_to_move); }
  Bitboard knights() const { return occupied() & ~(pawns | diagonal | straight | kings); }
  Square king(Color color) const { return lowest(kings & of(color)); }

  Bitboard of(PieceType type) const {
    return std::array{pawns,
                      knights(),
                      diagonal & ~straight,
                      straight & ~diagonal,
                      diagonal & straight,
                      kings}[index(type)];
  }

  // An empty square passes for a white knight.
  Color color_at(Square square) const { return static_cast<Color>(colors[1] >> index(square) & 1); }
  PieceType type_at(Square square) const {
    const auto has = [&](Bitboard set) { return static_cast<int>(set >> index(square) & 1); };
    return static_cast<PieceType>(1 - has(pawns) + has(diagonal) + 2 * has(straight) +
                                  4 * has(kings));
  }

  // What makes the pieces unusable, or null. Unreachable positions that do no harm pass.
  const char* flaw() const {
    if (count(occupied()) > 32) return "more than 32 pieces";
    if (!is_single(kings & colors[0]) || !is_single(kings & colors[1])) {
      return "not exactly one king a side";
    }
    if (pawns & (rank_mask(0) | rank_mask(7))) return "a pawn on the first or last rank";
    return nullptr;
  }

  bool attacked_by(Color attacker, Square square) const {
    return (of(attacker) &
            ((pawn_attacks(~attacker, bit(square)) & pawns) | (knight_attacks(square) & knights()) |
             (king_attacks(square) & kings) | sliders_aimed_at(square, occupied()))) != 0;
  }

  bool in_check() const { return attacked_by(~side_to_move, king(side_to_move)); }

  // Whether an enemy pawn stands just past `skipped`, as it does after a double push.
  bool could_have_skipped(Bitboard skipped) const {
    return (skipped & rank_mask(side_to_move, 5) & ~occupied()) != 0 &&
           (forward(~side_to_move, skipped) & pawns & them()) != 0;
  }

  // Whether some pawn can capture onto `skipped` without baring its king to a slider.
  bool can_capture_en_passant(Bitboard skipped) const {
    const Bitboard pushed = forward(~side_to_move, skipped);
    for (Bitboard capturers = beside(pushed) & pawns & us(); capturers != 0;) {
      const Bitboard after = (occupied() ^ pushed ^ bit(pop_lowest(capturers))) | skipped;
      if ((sliders_aimed_at(king(side_to_move), after) & them()) == 0) return true;
    }
    return false;
  }

  void drop_idle_en_passant() {
    if (en_passant != 0 && !can_capture_en_passant(en_passant)) en_passant = 0;
  }

  // The castling rooks that only Chess960 has: off their corner, or with the king off the e file.
  Bitboard unorthodox_rooks() const {
    Bitboard rooks = castling_rooks;
    for (const Color color : {Color::kWhite, Color::kBlack}) {
      const Bitboard king_at_home = kings & of(color) & rank_mask(color, 0) & file_mask(4);
      rooks &= ~((king_at_home >> 4 | king_at_home << 3) & of(color));
    }
    return rooks;
  }

  // The square must be empty.
  void put(Color color, PieceType type, Square square) {
    colors[index(color)] |= bit(square);
    if (type == PieceType::kPawn) pawns |= bit(square);
    if (type == PieceType::kBishop || type == PieceType::kQueen) diagonal |= bit(square);
    if (type == PieceType::kRook || type == PieceType::kQueen) straight |= bit(square);
    if (type == PieceType::kKing) kings |= bit(square);
  }

  void clear(Bitboard squares) {
    for (Bitboard* set :
         {&colors[0], &colors[1], &pawns, &diagonal, &straight, &kings, &castling_rooks}) {
      *set &= ~squares;
    }
  }

  // The move must fit the board, but may leave the king in check. The en passant square is set
  // only when the capture is legal: binpack's move encoding depends on exactly that.
  void play(Move move) {
    play(move, [&](Bitboard skipped) { return can_capture_en_passant(skipped); });
  }

  // With another rule for that, which is asked once a double push beside a pawn has been made.
  void play(Move move, const auto& sets_en_passant) {
    const Color mover = side_to_move;
    const Bitboard from = bit(move.from());
    const Bitboard to = bit(move.to());
    const Bitboard skipped = forward(mover, from & pawns) & forward(~mover, to);
    rule50 = static_cast<uint8_t>((rule50 + 1) & ~all_if((pawns & from) | (them() & to)));
    castling_rooks &= ~(from | (us() & all_if(kings & from)));

    if (move.kind() == Move::Kind::kCastling) [[unlikely]] {
      const CastledSquares castled(move);
      clear(from | to);
      put(mover, PieceType::kKing, castled.king);
      put(mover, PieceType::kRook, castled.rook);
    } else if (move.kind() == Move::Kind::kPromotion) [[unlikely]] {
      clear(from | to);
      put(mover, move.promoted(), move.to());
    } else {
      const Bitboard taken = move.kind() == Move::Kind::kEnPassant ? forward(~mover, to) : to;
      const auto moved = [&](Bitboard set) {
        return (set & ~(from | taken)) | (set >> index(move.from()) & 1) << index(move.to());
      };
      colors = {moved(colors[0]), moved(colors[1])};
      pawns = moved(pawns);
      diagonal = moved(diagonal);
      straight = moved(straight);
      kings = moved(kings);
      castling_rooks &= ~taken;
    }

    side_to_move = ~mover;
    const Bitboard capturers = beside(to) & pawns & us() & all_if(skipped);
    en_passant = capturers != 0 && sets_en_passant(skipped) ? skipped : 0;
  }

 private:
  Bitboard sliders_aimed_at(Square square, Bitboard blockers) const {
    return (bishop_attacks(square, blockers) & diagonal) |
           (rook_attacks(square, blockers) & straight);
  }
};

// Where the pawn on `from` can go, checks and pins aside.
inline Bitboard pawn_targets(const Position& position, Square from) {
  const Color mover = position.side_to_move;
  const Bitboard empty = ~position.occupied();
  const Bitboard one_ahead = forward(mover, bit(from)) & empty;
  const Bitboard two_ahead = forward(mover, one_ahead) & empty & rank_mask(mover, 3);
  return one_ahead | two_ahead |
         (pawn_attacks(mover, bit(from)) & (position.them() | position.en_passant));
}

// Where the mover's piece on `from` can go, checks, pins and castling aside.
inline Bitboard targets(const Position& position, Square from) {
  const PieceType type = position.type_at(from);
  if (type == PieceType::kPawn) return pawn_targets(position, from);
  return attacks(position.side_to_move, type, from, position.occupied()) & ~position.us();
}

// A position with what training data attaches to it. Score and result are for the side to move.
struct Entry {
  static constexpr int16_t kNoScore = 32002;
  static constexpr int16_t kMate = 32000;       // less the plies that it takes
  static constexpr int16_t kLeastMate = 31000;  // from here up, a score is no evaluation

  Position position;
  Move move;
  int16_t score = 0;
  uint16_t ply = 0;
  int8_t result = 0;  // -1, 0 or 1
  Fields missing;     // these hold 0

  bool operator==(const Entry&) const = default;
};

}  // namespace sparsefeed::chess
