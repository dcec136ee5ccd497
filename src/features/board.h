#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "chess/record.h"

namespace sparsefeed::features {

// A record's pieces as lists, lowest square first: the form that index arithmetic wants. The lists
// have a fixed length so that loops over them can be vectorized; what is past `size` means nothing.
struct Board {
  using List = std::array<uint8_t, 32>;

  explicit Board(const chess::Record& record)
      : occupied(record.occupied), size(chess::count(record.occupied)) {
    const List ones = spread(record.type_planes[0]);
    const List twos = spread(record.type_planes[1]);
    const List fours = spread(record.type_planes[2]);
    black = spread(record.black_plane);
    for (size_t i = 0; i < types.size(); ++i) {
      // Codes 0 to 7 are knight, bishop, rook, queen, pawn, king, rook, pawn.
      const auto low = static_cast<uint8_t>(ones[i] + 2 * twos[i]);
      types[i] = fours[i] == 0 ? low + 1 : low == 1 ? 5 : low == 2 ? 3 : 0;
    }
    // Eight at a time without a test between them, for the CPU cannot predict the loop's end.
    chess::Bitboard rest = occupied;
    for (int first = 0; first < size; first += 8) {
      for (int i = first; i < first + 8; ++i) {
        squares[i] = static_cast<uint8_t>(chess::pop_lowest(rest)) & 63;
      }
    }
    const auto [one, two, four] = record.type_planes;
    const uint32_t both_kings = four & one & ~two;
    pawn_places = four & ~(one ^ two);
    king_places = {std::countr_zero(both_kings & ~record.black_plane),
                   std::countr_zero(both_kings & record.black_plane)};
  }

  chess::Square king(chess::Color color) const {
    return static_cast<chess::Square>(squares[king_places[index(color)]]);
  }

  chess::Bitboard occupied;
  int size;
  List squares{};
  List types;  // PieceType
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
// kRowSlack entries, of which it reports how many count. Both rows always have the same length.
using Rows = std::array<uint16_t*, 2>;

inline constexpr int kRowSlack = 256;

// XORed with a square, it turns the board so that `view` plays upwards...
constexpr int upright(chess::Color view) { return view == chess::Color::kBlack ? 56 : 0; }

// ...and this mirrors it, so that the king stands on the queen's side.
constexpr int king_to_queenside(chess::Square king) { return file_of(king) >= 4 ? 7 : 0; }

}  // namespace sparsefeed::features
