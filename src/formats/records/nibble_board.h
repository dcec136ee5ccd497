// The board of bulletformat, marlinformat and viriformat: the occupied squares, and four bits for
// each. Those are a Record's planes, interleaved, so it is read without ever touching a square.
#pragma once

#include <array>
#include <bit>

#include "chess/record.h"

namespace sparsefeed::formats {

struct NibbleBoard {
  // With castling rooks as code 6.
  static NibbleBoard of(const chess::Position& position) {
    NibbleBoard board{.occupied = position.occupied()};
    int piece = 0;
    for (chess::Bitboard rest = board.occupied; rest != 0; ++piece) {
      const chess::Square square = chess::pop_lowest(rest);
      const int type = position.castling_rooks & bit(square) ? 6 : index(position.type_at(square));
      const uint64_t code = type + 8 * index(position.color_at(square));
      board.codes[piece / 16] |= code << (piece % 16 * 4);
    }
    return board;
  }

  chess::Bitboard occupied;
  // Pawn 0 to king 5, and 8 more for Black.
  chess::Nibbles codes;
};

// The planes of a NibbleBoard: bit i of each belongs to the i-th piece.
class NibblePlanes {
 public:
  template <class BitKit>
  static NibblePlanes of(const NibbleBoard& board) {
    const auto [ones, twos, fours, black] = BitKit::split(board.codes);
    return {board.occupied, ones, twos, fours, black};
  }

  uint32_t black() const { return black_; }
  uint32_t pawns() const { return all_ & ~(ones_ | twos_ | fours_); }
  uint32_t kings() const { return fours_ & ones_; }
  uint32_t castling_rooks() const { return fours_ & twos_; }
  uint32_t on_first_rank() const { return (1U << std::popcount(occupied_ & 0xff)) - 1; }
  uint32_t on_last_rank() const {
    return all_ ^ static_cast<uint32_t>(uint64_t{all_} >> std::popcount(occupied_ >> 56));
  }

  // 0 for an empty square.
  uint32_t piece_on(int square) const {
    const uint64_t here = occupied_ >> square & 1;
    return static_cast<uint32_t>(here << std::popcount(occupied_ & ((uint64_t{1} << square) - 1)));
  }

  // Position::flaw's checks, and those of the codes. The other members need it to be null.
  const char* flaw() const {
    if (std::popcount(occupied_) > 32) return "more than 32 pieces";
    if ((ones_ | twos_ | fours_ | black_) & ~all_) return "more piece codes than pieces";
    if (fours_ & ones_ & twos_) return "an invalid piece code";
    if (std::popcount(kings()) != 2 || std::popcount(kings() & black_) != 1) {
      return "not exactly one king a side";
    }
    if (pawns() & (on_first_rank() | on_last_rank())) return "a pawn on the first or last rank";
    return nullptr;
  }

  // `capturable` is the pawn that can be taken en passant, if any.
  void write_board(chess::Record& record, uint32_t capturable = 0) const {
    const uint32_t bishops_queens_kings = (twos_ & ~ones_ & ~fours_) | (fours_ & ~twos_);
    const uint32_t rooks_and_queens = (ones_ & twos_) | (fours_ & ~ones_);
    record.occupied = occupied_;
    record.type_planes[0] = bishops_queens_kings | capturable;
    record.type_planes[1] = rooks_and_queens | capturable;
    record.type_planes[2] = pawns() | kings() | castling_rooks();
    record.black_plane = black_;
  }

 private:
  NibblePlanes(chess::Bitboard occupied, uint32_t ones, uint32_t twos, uint32_t fours,
               uint32_t black)
      : occupied_(occupied),
        all_(below(std::popcount(occupied))),
        ones_(ones),
        twos_(twos),
        fours_(fours),
        black_(black) {}

  static uint32_t below(int pieces) {
    return static_cast<uint32_t>((uint64_t{1} << (pieces & 63)) - 1);
  }

  chess::Bitboard occupied_;
  uint32_t all_, ones_, twos_, fours_, black_;
};

}  // namespace sparsefeed::formats
