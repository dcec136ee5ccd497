#pragma once

#include <array>
#include <cstdint>

#include "chess/position.h"

namespace sparsefeed::chess {

// An Entry in 32 bytes, the form in which windows hold it. It lives in memory only.
//
// Bit i of each plane belongs to the i-th lowest occupied square, so packing is four pext
// instructions. The three type planes spell a code:
//
//   0 knight   1 bishop   2 rook            3 queen
//   4 pawn     5 king     6 castling rook   7 pawn that can be taken en passant
struct alignas(32) Record {
  Bitboard occupied;
  std::array<uint32_t, 3> type_planes;
  uint32_t black_plane;
  Move move;
  int16_t score;
  uint16_t ply;
  uint8_t rule50;
  int8_t result : 2;
  bool black_to_move : 1;

  bool operator==(const Record&) const = default;
};

static_assert(sizeof(Record) == 32);

Record pack(const Entry& entry);
Entry unpack(const Record& record);

using Packer = Record (*)(const Entry&);

// A twin of `pack` that uses pext, or `pack` itself where that is missing or slow.
Packer fastest_packer();

}  // namespace sparsefeed::chess
