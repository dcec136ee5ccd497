#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "chess/record.h"

namespace sparsefeed::features {

// A piece's index is the bank's start + (square ^ mask) + its plane, in 16 bits.
struct Bank {
  uint16_t start = 0;
  uint16_t mask = 0;
};

// A king's plane is given, and any other's is type_step * type + enemy_step * enemy.
struct Planes {
  uint16_t type_step = 128;
  uint16_t enemy_step = 64;
  uint16_t own_king = 10 * 64;
  uint16_t enemy_king = 11 * 64;
};

// Writes a set's squares, lowest first, and up to eight bytes more. Returns the list's end.
inline uint8_t* list_squares(chess::Bitboard set, uint8_t* out) {
  // Plain x86-64 has no instruction for this.
  static constexpr auto kCounts = [] {
    std::array<uint8_t, 256> counts{};
    for (size_t byte = 0; byte < counts.size(); ++byte)
      counts[byte] = static_cast<uint8_t>(chess::count(byte));
    return counts;
  }();
  for (uint64_t rank = 0; rank < 8; ++rank) {
    const auto files = static_cast<uint8_t>(set >> 8 * rank);
    const uint64_t on_rank =
        std::bit_cast<uint64_t>(chess::detail::kNthBitOfByte[files]) + 8 * rank * chess::kFileA;
    std::memcpy(out, &on_rank, sizeof(on_rank));
    out += kCounts[files];
  }
  return out;
}

// A position by squares: the form that finding pairs of pieces wants.
struct Squares {
  alignas(
      64) std::array<uint8_t, 64> piece_on{};  // 2 * type + colour; any piece where there is none
  std::array<chess::Bitboard, 6> of_type;
  chess::Bitboard black;
};

// A record's pieces as lists, lowest square first: the form that index arithmetic wants. The lists
// have a fixed length so that loops over them can be vectorized; what is past `size` means nothing.
struct Board {
  using List = std::array<uint8_t, 32>;

  // A board is written in bytes and read in vectors, which stalls while the stores are fresh. So
  // this many boards are made before the first is used.
  static constexpr size_t kAtOnce = 16;
  // Whether write_rows has an overload for FullThreats, which then needs no table.
  static constexpr bool kWorksOutThreats = false;
  // Whether pair_pawns has one, which needs the boards laid out.
  static constexpr bool kPairsPawnsAhead = false;

  void load(const chess::Record& record) {
    occupied = record.occupied;
    size = chess::count(occupied);
    const List ones = spread(record.type_planes[0]);
    const List twos = spread(record.type_planes[1]);
    const List fours = spread(record.type_planes[2]);
    black = spread(record.black_plane);
    for (size_t i = 0; i < types.size(); ++i) {
      // Codes 0 to 7 are knight, bishop, rook, queen, pawn, king, rook, pawn.
      const auto low = static_cast<uint8_t>(ones[i] + 2 * twos[i]);
      types[i] = fours[i] == 0 ? low + 1 : low == 1 ? 5 : low == 2 ? 3 : 0;
    }
    list_squares(occupied, squares.data());
    const auto [one, two, four] = record.type_planes;
    const uint32_t both_kings = four & one & ~two;
    pawn_places = four & ~(one ^ two);
    king_places = {std::countr_zero(both_kings & ~record.black_plane),
                   std::countr_zero(both_kings & record.black_plane)};
  }

  // Fills `by_square`, after `load`.
  void lay_out() {
    by_square.of_type = {};
    by_square.black = 0;
    for (int i = 0; i < size; ++i) {
      const chess::Bitboard square = chess::Bitboard{1} << squares[i];
      by_square.piece_on[squares[i]] = static_cast<uint8_t>(2 * types[i] + black[i]);
      by_square.of_type[types[i]] |= square;
      by_square.black |= square & chess::all_if(black[i]);
    }
  }

  const std::array<uint8_t, 64>& piece_on() const { return by_square.piece_on; }

  chess::Square king(chess::Color color) const {
    return static_cast<chess::Square>(squares[king_places[index(color)]]);
  }

  // Writes 32 indices.
  void number_pieces(chess::Color view, Bank bank, Planes planes, uint16_t* row) const {
    std::array<uint16_t, 32> indices;
    for (size_t i = 0; i < indices.size(); ++i) {
      const auto enemy = static_cast<uint16_t>(-(black[i] ^ index(view)));  // all bits or none
      const auto plane =
          static_cast<uint16_t>(planes.type_step * types[i] + (enemy & planes.enemy_step));
      const auto king_plane =
          static_cast<uint16_t>(planes.own_king ^ (enemy & (planes.own_king ^ planes.enemy_king)));
      indices[i] = static_cast<uint16_t>(bank.start + (squares[i] ^ bank.mask) +
                                         (types[i] == 5 ? king_plane : plane));
    }
    std::memcpy(row, indices.data(), sizeof(indices));
  }

  // 64 * kernel piece + square.
  std::array<uint16_t, 32> pieces_and_squares() const {
    std::array<uint16_t, 32> places;
    for (size_t i = 0; i < places.size(); ++i)
      places[i] = static_cast<uint16_t>(128 * types[i] + 64 * black[i] + squares[i]);
    return places;
  }

  Squares by_square;
  chess::Bitboard occupied;
  int size;
  std::array<uint8_t, 32 + 8> squares{};  // a rank is written whole
  List types;                             // PieceType
  List black;
  uint32_t pawn_places;            // bit i: the i-th piece is a pawn
  std::array<int, 2> king_places;  // in the lists, by colour

 private:
  // A byte of 0 or 1 for each bit.
  static List spread(uint32_t bits) {
    constexpr auto kSpread = [] {
      std::array<uint64_t, 256> table{};
      for (uint64_t byte = 0; byte < 256; ++byte) {
        for (int i = 0; i < 8; ++i) table[byte] |= (byte >> i & 1) << 8 * i;
      }
      return table;
    };
    static constexpr std::array<uint64_t, 256> kTable = kSpread();
    List bytes;
    for (size_t i = 0; i < 4; ++i) std::memcpy(&bytes[8 * i], &kTable[bits >> 8 * i & 255], 8);
    return bytes;
  }
};

// Where a block writes a position's two rows: White's view, then Black's. It may scribble on up to
// kRowSlack entries, of which it reports how many count.
template <class Index>
using Rows = std::array<Index*, 2>;
using Counts = std::array<int, 2>;

inline constexpr int kRowSlack = 512;

// The mask to XOR with a square to turn the board so that `view` plays upwards.
constexpr int upright(chess::Color view) { return view == chess::Color::kBlack ? 56 : 0; }

// The mask to XOR with a square to mirror the board so that the king is on the queen's side.
constexpr int king_to_queenside(chess::Square king) { return file_of(king) >= 4 ? 7 : 0; }

constexpr int upright_and_mirrored(chess::Color view, chess::Square king) {
  return upright(view) ^ king_to_queenside(king);
}

}  // namespace sparsefeed::features
