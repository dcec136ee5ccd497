#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "chess/record.h"

namespace sparsefeed::features {

// A piece's index is start + (square ^ mask) + min(type_step * type + enemy_step * enemy,
// last_plane).
struct Bank {
  uint16_t start = 0;
  uint16_t mask = 0;
};

struct Planes {
  uint16_t type_step = 128;
  uint16_t enemy_step = 64;
  uint16_t last_plane = 11 * 64;
};

// A record's pieces as lists, lowest square first: the form that index arithmetic wants. The lists
// have a fixed length so that loops over them can be vectorized; what is past `size` means nothing.
struct Board {
  using List = std::array<uint8_t, 32>;

  // A board is written in bytes and read in vectors, which stalls while the stores are fresh. So
  // this many boards are made before the first is used.
  static constexpr size_t kAtOnce = 16;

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
    uint8_t* next = squares.data();
    for (uint64_t rank = 0; rank < 8; ++rank) {
      const auto files = static_cast<uint8_t>(occupied >> 8 * rank);
      const uint64_t on_rank =
          std::bit_cast<uint64_t>(chess::detail::kNthBitOfByte[files]) + 8 * rank * chess::kFileA;
      std::memcpy(next, &on_rank, sizeof(on_rank));
      next += chess::count(files);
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

  // Writes 32 indices.
  void number_pieces(chess::Color view, Bank bank, Planes planes, uint16_t* row) const {
    std::array<uint16_t, 32> indices;
    for (size_t i = 0; i < indices.size(); ++i) {
      const auto plane = static_cast<uint16_t>(planes.type_step * types[i] +
                                               planes.enemy_step * (black[i] ^ index(view)));
      indices[i] = static_cast<uint16_t>(bank.start + (squares[i] ^ bank.mask) +
                                         std::min(plane, planes.last_plane));
    }
    std::memcpy(row, indices.data(), sizeof(indices));
  }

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
// kRowSlack entries, of which it reports how many count. Both rows always have the same length.
using Rows = std::array<uint16_t*, 2>;

inline constexpr int kRowSlack = 256;

// The mask to XOR with a square to turn the board so that `view` plays upwards.
constexpr int upright(chess::Color view) { return view == chess::Color::kBlack ? 56 : 0; }

// The mask to XOR with a square to mirror the board so that the king is on the queen's side.
constexpr int king_to_queenside(chess::Square king) { return file_of(king) >= 4 ? 7 : 0; }

constexpr int upright_and_mirrored(chess::Color view, chess::Square king) {
  return upright(view) ^ king_to_queenside(king);
}

}  // namespace sparsefeed::features
