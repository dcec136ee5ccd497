#include "chess/record.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/cpu.h"

namespace sparsefeed::chess {
namespace {

// The three type planes and then the black one, spread over the board or compressed.
using Boards = std::array<Bitboard, 4>;
using Planes = std::array<uint32_t, 4>;

Boards boards_of(const Position& position) {
  const Bitboard capturable = forward(~position.side_to_move, position.en_passant);
  return {position.diagonal | position.kings | capturable, position.straight | capturable,
          position.pawns | position.kings | position.castling_rooks, position.of(Color::kBlack)};
}

Record make_record(const Entry& entry, const Planes& planes) {
  Record record{.occupied = entry.position.occupied(),
                .type_planes = {planes[0], planes[1], planes[2]},
                .black_plane = planes[3],
                .move = entry.move,
                .score = entry.score,
                .ply = entry.ply,
                .rule50 = entry.position.rule50,
                .black_to_move = entry.position.side_to_move == Color::kBlack};
  record.result = entry.result > 0 ? 1 : entry.result < 0 ? -1 : 0;
  return record;
}

#ifdef __x86_64__
[[gnu::target("bmi2"), gnu::flatten]] Record pack_with_pext(const Entry& entry) {
  const Boards boards = boards_of(entry.position);
  Planes planes;
  for (size_t i = 0; i < planes.size(); ++i) {
    planes[i] = static_cast<uint32_t>(_pext_u64(boards[i], entry.position.occupied()));
  }
  return make_record(entry, planes);
}
#endif

}  // namespace

Record pack(const Entry& entry) {
  const Boards boards = boards_of(entry.position);
  Planes planes{};
  int piece = 0;
  for (Bitboard rest = entry.position.occupied(); rest != 0; ++piece) {
    const int square = index(pop_lowest(rest));
    for (size_t i = 0; i < planes.size(); ++i) {
      planes[i] |= static_cast<uint32_t>(boards[i] >> square & 1) << piece;
    }
  }
  return make_record(entry, planes);
}

Packer fastest_packer() {
#ifdef __x86_64__
  if (has_fast_pext()) return pack_with_pext;
#endif
  return pack;
}

Entry unpack(const Record& record) {
  const Planes planes = {record.type_planes[0], record.type_planes[1], record.type_planes[2],
                         record.black_plane};
  Boards boards{};
  int piece = 0;
  for (Bitboard rest = record.occupied; rest != 0; ++piece) {
    const int square = index(pop_lowest(rest));
    for (size_t i = 0; i < planes.size(); ++i)
      boards[i] |= Bitboard{planes[i] >> piece & 1} << square;
  }
  const auto [ones, twos, fours, black] = boards;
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
          .result = record.result};
}

}  // namespace sparsefeed::chess
