// The moves of a viriformat game.
#pragma once

#include <span>
#include <utility>

#include "chess/moves.h"
#include "chess/record.h"
#include "formats/views.h"

namespace sparsefeed::formats::viri {

struct alignas(4) Pair {
  uint16_t move;
  int16_t score;  // White's
};

// Where a piece may go on an empty board in an ordinary move, by colour, code in a Record and
// square.
inline constexpr auto kOrdinaryReach = [] {
  using enum chess::PieceType;
  std::array<std::array<std::array<chess::Bitboard, 64>, 8>, 2> table{};
  for (const int color : {0, 1}) {
    int code = 0;
    for (const chess::PieceType type : {kKnight, kBishop, kRook, kQueen, kPawn, kKing})
      table[color][code++] = chess::detail::kReach[color][index(type)];
    for (chess::Bitboard& reach : table[color][4])
      reach &= ~(chess::rank_mask(0) | chess::rank_mask(7));
  }
  return table;
}();

// The fast kernel's shortcut for `fits`, `pack` and `play`. It keeps the board as a Record spells
// it, and stops at the first move that is wrong or that has to do with castling rights, promotion
// or en passant. Returns how many it took, and brings `entry` up to there.
template <class BitKit>
size_t take_ordinary_moves(std::span<const Pair> moves, chess::Entry& entry,
                           chess::Record* records) {
  using chess::all_if;
  using chess::Bitboard;
  chess::Position& position = entry.position;
  if (position.en_passant != 0) return 0;
  Bitboard ones = position.diagonal | position.kings;
  Bitboard twos = position.straight;
  Bitboard fours = position.pawns | position.kings | position.castling_rooks;
  Bitboard us = position.us();
  Bitboard them = position.them();
  unsigned black = index(position.side_to_move);
  unsigned rule50 = position.rule50;
  int result = entry.result;  // NOLINT(bugprone-signed-char-misuse): it is a number

  moves = moves.first(std::min<size_t>(moves.size(), UINT16_MAX - entry.ply));
  size_t taken = 0;
  for (; taken < moves.size(); ++taken) {
    const auto [move, score] = moves[taken];
    const auto from = static_cast<chess::Square>(move & 63);
    const auto to = static_cast<chess::Square>(move >> 6 & 63);
    const Bitboard one = ones >> index(from) & 1;
    const Bitboard two = twos >> index(from) & 1;
    const Bitboard four = fours >> index(from) & 1;
    const Bitboard code = one + 2 * two + 4 * four;
    const Bitboard origin = bit(from);
    const Bitboard goal = bit(to);
    const Bitboard kings = fours & ones;
    const Bitboard if_pawn = all_if(code == 4 ? 1 : 0);
    const Bitboard barred = ~kOrdinaryReach[black][code][index(from)] | us | kings |
                            (if_pawn & (them ^ ~chess::file_mask(file_of(from))));
    const Bitboard path = chess::between(from, to);
    if (((origin & ~us) | (goal & barred) | (path & (us | them)) | move >> 12) != 0) break;
    if ((all_if(origin & kings) & fours & twos & us) != 0) break;
    if ((if_pawn & all_if(path) & (goal << 1 | goal >> 1) & fours & them) != 0) break;

    chess::Record& record = records[taken];
    const auto planes = BitKit::extract({ones, twos, fours, black != 0 ? us : them}, us | them);
    record.occupied = us | them;
    for (size_t i = 0; i < record.type_planes.size(); ++i) record.type_planes[i] = planes[i];
    record.black_plane = planes[3];
    record.move = {from, to};
    record.score = turn_score(score, black != 0);
    record.ply = static_cast<uint16_t>(entry.ply + taken);
    record.rule50 = static_cast<uint8_t>(rule50);
    record.set_flags(result, black != 0, {});

    const Bitboard others = ~(origin | goal);
    rule50 = static_cast<unsigned>((rule50 + 1) & ~all_if(if_pawn | (them & goal)));
    ones = (ones & others) | one << index(to);
    twos = (twos & others) | two << index(to);
    fours = (fours & others) | four << index(to);
    us = std::exchange(them, us ^ ~others) & others;
    black ^= 1;
    result = -result;
  }

  position.colors[black] = us;
  position.colors[black ^ 1] = them;
  position.pawns = fours & ~(ones | twos);
  position.diagonal = ones & ~fours;
  position.straight = twos;
  position.kings = fours & ones;
  position.castling_rooks = fours & twos;
  position.side_to_move = static_cast<chess::Color>(black);
  position.rule50 = static_cast<uint8_t>(rule50);
  entry.ply = static_cast<uint16_t>(entry.ply + taken);
  entry.result = static_cast<int8_t>(result);
  return taken;
}

}  // namespace sparsefeed::formats::viri
