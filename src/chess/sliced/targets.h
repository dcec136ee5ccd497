// Where one piece per lane can go, with no branches. Include it as words.h says.
//
// Each of the four lines through the piece is squeezed into a byte: the file by rank, and the
// others by file. The piece moves within those bytes, which are then spread over the board again.
#pragma once

#include "chess/sliced/boards.h"

namespace sparsefeed::chess::sliced {
namespace {

// Masks. A queen is in both slider sets, and a knight in none of the four.
struct Kinds {
  Words pawn = 0, diagonal = 0, straight = 0, king = 0;
};

// In each byte, the bits on both sides of `origin` up to the nearest blockers, those included.
inline Words slide(Words origin, Words blockers) {
  constexpr auto below_highest = [](unsigned bits) { return std::bit_floor(bits | 1) - 1; };
  static constexpr Table kBehindLow(below_highest);
  static constexpr Table kBehindHigh([=](unsigned nibble) { return below_highest(nibble << 4); });
  const Words below = subtract_bytes(origin, doubled(1));
  const Words lower_blockers = blockers & below;
  const Words hidden = kBehindLow[lower_blockers] | kBehindHigh[high_nibbles(lower_blockers)];
  return without(below, hidden) | (subtract_bytes(blockers, add_bytes(origin, origin)) ^ blockers);
}

// The files that have a square: on an even rank in the low byte, on an odd one in the high.
inline Words squeeze(const Boards& boards) {
  return (boards.words[0] | boards.words[1]) | (boards.words[2] | boards.words[3]);
}

// Each byte has its rank's number.
inline Words ranks_of_word(int k) { return doubled(2 * k) + 0x0100; }
inline Words rank_bits_of_word(int k) { return 0x0201 << 2 * k; }

// A knight has two "diagonals" too: its squares on the right and on the left.
inline Boards diagonal_targets(const Squares& from, const Kinds& is, Words black,
                               const Boards& occupied) {
  static constexpr Table kLeaps([](int ranks) { return ranks == 1 || ranks == 2 ? 3 - ranks : 8; });
  const Words others = is.pawn | is.diagonal | is.straight | is.king;
  const Boards files_away = Boards::of([&](int k) {
    const Words ranks_up = subtract_bytes(ranks_of_word(k), from.rank);
    return select(others, ranks_up, kLeaps[byte_magnitudes(ranks_up)]);
  });
  const Boards rising =
      Boards::of([&](int k) { return kBits[add_bytes(from.file, files_away.words[k])]; });
  const Boards falling =
      Boards::of([&](int k) { return kBits[subtract_bytes(from.file, files_away.words[k])]; });

  // The rising line is in the low byte.
  const Words on_rising = squeeze(rising & occupied), on_falling = squeeze(falling & occupied);
  const Words blockers =
      join_bytes(on_rising, on_falling) | swap_bytes(join_bytes(on_falling, on_rising));
  const Words forward = kBits[add_bytes(from.file, Words(0xff01) ^ (black & 0xfefe))];
  const Words reached = (slide(from.file_bit, blockers | is.king) & (is.diagonal | is.king)) |
                        (blockers & (is.pawn & forward)) | ~others;
  return when(doubled_low_byte(reached), rising) | when(doubled_high_byte(reached), falling);
}

inline Boards straight_targets(const Squares& from, const Kinds& is, Words black,
                               const Boards& occupied) {
  // The ranks that a pawn can be pushed to, by its own rank, plus 8 for Black.
  static constexpr Table kPushes(
      [](int i) { return i < 8 ? (i == 1 ? 6 : 2) << i : (i == 14 ? 3 : 2) << (i - 8) >> 2; });
  const Words on_file = squeeze(Boards::of([&](int k) {
    return equal_bytes(occupied.words[k] & from.file_bit, from.file_bit) & rank_bits_of_word(k);
  }));

  // The rank is in the low byte.
  const Words blockers =
      join_bytes(doubled_byte(from.word.of(occupied), from.odd_rank), on_file | on_file << 8);
  const Words pushes = kPushes[from.rank | ((black & 0x0800) | 0x0080)];
  const Words reached = slide(join_bytes(from.file_bit, kBits[from.rank]), blockers | is.king) &
                        (is.straight | is.king | without(is.pawn & pushes, blockers));
  const Words ranks = doubled_high_byte(reached);
  return from.word.alone(doubled_low_byte(reached) & (from.odd_rank ^ 0x00ff)) |
         Boards::of([&](int k) {
           return equal_bytes(ranks & rank_bits_of_word(k), rank_bits_of_word(k)) & from.file_bit;
         });
}

// As chess::targets, without en passant. `black` is a mask of the lanes where Black moves.
inline Boards targets(const Squares& from, const Kinds& is, Words black, const Boards& us,
                      const Boards& them) {
  const Boards occupied = us | them;
  return without(
      diagonal_targets(from, is, black, occupied) | straight_targets(from, is, black, occupied),
      us);
}

}  // namespace
}  // namespace sparsefeed::chess::sliced
