#pragma once

#include <array>
#include <cstdint>

#include "base/buffer_pool.h"
#include "chess/bit_kits.h"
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
  uint8_t missing : 5;  // the bits of a Fields, and one to fill the byte

  // The compiler cannot see that the values fit.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
  void set_flags(int new_result, bool black, Fields new_missing) {
    result = new_result;
    black_to_move = black;
    missing = new_missing.bits();
  }
#pragma GCC diagnostic pop

  bool operator==(const Record&) const = default;
};

static_assert(sizeof(Record) == 32);

using Records = PooledVector<Record>;

inline Fields missing_in(const Entry& entry) { return entry.missing; }
inline Fields missing_in(const Record& record) { return Fields::from_bits(record.missing); }

// It writes in place: to copy a record that was just built stalls on the stores that built it.
template <class BitKit>
void pack_with(const Entry& entry, Record& record) {
  const Position& position = entry.position;
  const Bitboard capturable = forward(~position.side_to_move, position.en_passant);
  const auto [ones, twos, fours, black] = BitKit::extract(
      {position.diagonal | position.kings | capturable, position.straight | capturable,
       position.pawns | position.kings | position.castling_rooks, position.of(Color::kBlack)},
      position.occupied());
  record.occupied = position.occupied();
  record.type_planes[0] = ones;
  record.type_planes[1] = twos;
  record.type_planes[2] = fours;
  record.black_plane = black;
  record.move = entry.move;
  record.score = entry.score;
  record.ply = entry.ply;
  record.rule50 = position.rule50;
  record.set_flags(entry.result, position.side_to_move == Color::kBlack, entry.missing);
}

template <class BitKit>
Entry unpack_with(const Record& record) {
  const auto [ones, twos, fours, black] = BitKit::deposit(
      {record.type_planes[0], record.type_planes[1], record.type_planes[2], record.black_plane},
      record.occupied);
  const Color side_to_move = record.black_to_move ? Color::kBlack : Color::kWhite;
  return {.position = {.colors = {record.occupied & ~black, black},
                       .pawns = fours & ~(ones ^ twos),
                       .diagonal = ones & ~fours,
                       .straight = twos & ~(fours & ones),
                       .kings = fours & ones & ~twos,
                       .castling_rooks = fours & twos & ~ones,
                       .en_passant = forward(side_to_move, fours & twos & ones),
                       .side_to_move = side_to_move,
                       .rule50 = record.rule50},
          .move = record.move,
          .score = record.score,
          .ply = record.ply,
          .result = record.result,
          .missing = Fields::from_bits(record.missing)};
}

Record pack(const Entry& entry);

// Uses pdep where that is fast and SPARSEFEED_CPU allows it.
Entry unpack(const Record& record);

using Packer = void (*)(const Entry&, Record&);

inline constexpr Packer kPortablePacker = pack_with<PortableKit>;

// A twin of that which uses pext, or that itself where pext is missing or slow.
Packer fastest_packer();

}  // namespace sparsefeed::chess
