// A position per lane. Include it as words.h says, and chess/record.h before the region.
#pragma once

#include "chess/sliced/targets.h"

namespace sparsefeed::chess::sliced {
namespace {

// Sixteen positions, with their plies and results. None has an en passant square.
struct Positions {
  void set(int lane, const Position& position) {
    const Bitboard ours = position.us(), theirs = position.them();
    us.set(lane, ours);
    them.set(lane, theirs);
    pawns.set(lane, position.pawns);
    diagonal.set(lane, position.diagonal);
    straight.set(lane, position.straight);
    our_king.set(lane, doubled(index(lowest(position.kings & ours))));
    their_king.set(lane, doubled(index(lowest(position.kings & theirs))));
    castling_rooks.set(lane, position.castling_rooks | position.castling_rooks >> 48);
    black.set(lane, -index(position.side_to_move));
    our_pieces.set(lane, chess::count(ours));
    their_pieces.set(lane, chess::count(theirs));
    rule50.set(lane, position.rule50);
  }

  Position position(int lane) const {
    const int mover = black[lane] & 1;
    const Bitboard ours = us[lane], theirs = them[lane];
    const Bitboard swap = (ours ^ theirs) & all_if(mover);
    const Bitboard rooks = castling_rooks[lane];
    return {.colors = {ours ^ swap, theirs ^ swap},
            .pawns = pawns[lane],
            .diagonal = diagonal[lane],
            .straight = straight[lane],
            .kings = Bitboard{1} << (our_king[lane] & 63) | Bitboard{1} << (their_king[lane] & 63),
            .castling_rooks = (rooks & 0xff) | rooks >> 8 << 56,
            .side_to_move = static_cast<Color>(mover),
            .rule50 = static_cast<uint8_t>(rule50[lane])};
  }

  void copy_lane(int lane, const Positions& from, int from_lane) {
    Words::Word* to = reinterpret_cast<Words::Word*>(this) + lane;
    const Words::Word* source = reinterpret_cast<const Words::Word*>(&from) + from_lane;
#pragma GCC unroll 32
    for (size_t i = 0; i < sizeof(Positions) / sizeof(Words); ++i)
      to[i * kLanes] = source[i * kLanes];
  }

  // A mask of the lanes whose side to move is in check.
  Words in_check() const {
    const Squares king = Squares::numbered(our_king), other = Squares::numbered(their_king);
    const Boards occupied = us | them;
    const Words yes = 0xffff;
    const Boards knights = without(them, pawns | diagonal | straight | other.board());
    const Boards checkers =
        (diagonal_targets(king, {.diagonal = yes}, black, occupied) & diagonal) |
        (straight_targets(king, {.straight = yes}, black, occupied) & straight) |
        (diagonal_targets(king, {.pawn = yes}, black, occupied) & pawns) |
        (diagonal_targets(king, {}, black, occupied) & knights);
    const auto near = [](Words a, Words b) { return magnitude(a - b) < doubled(2); };
    return ~(squeeze(checkers & them) == 0) |
           (near(king.file, other.file) & near(king.rank, other.rank));
  }

  // `copy_lane` needs all of these to be made of Words.
  Boards us, them, pawns, diagonal, straight;
  Words our_king, their_king;  // doubled squares
  Words castling_rooks;        // as Boards::end_ranks
  Words black;                 // a mask: Black is to move
  Words our_pieces, their_pieces;
  Words rule50;  // in the low byte
  Words ply, result;
};

// Does for all lanes at once what it can of pack_with.
class RecordWriter {
 public:
  RecordWriter(const Positions& all, Words moves, Words scores)
      : RecordWriter(
            all, moves, scores,
            Squares::numbered(all.our_king).board() | Squares::numbered(all.their_king).board()) {}

  template <class BitKit>
  void write(int lane, Record& record) const {
    const Bitboard occupied = occupied_[lane];
    const uint64_t labels = labels_[lane];
    const auto [ones, twos, fours, black] =
        BitKit::extract({ones_[lane], twos_[lane], fours_[lane], black_[lane]}, occupied);
    record.occupied = occupied;
    record.type_planes[0] = ones;
    record.type_planes[1] = twos;
    record.type_planes[2] = fours;
    record.black_plane = black;
    static_assert(offsetof(Record, move) + sizeof(labels) == sizeof(Record));
    std::memcpy(reinterpret_cast<char*>(&record) + offsetof(Record, move), &labels, sizeof(labels));
  }

 private:
  RecordWriter(const Positions& all, Words moves, Words scores, const Boards& kings)
      : occupied_((all.us | all.them).words),
        ones_((all.diagonal | kings).words),
        twos_(all.straight.words),
        fours_((all.pawns | kings | Boards::in_end_ranks(all.castling_rooks)).words),
        black_(Boards::of([&](int k) {
                 return select(all.black, all.us.words[k], all.them.words[k]);
               }).words),
        labels_({moves, scores, all.ply,
                 (all.rule50 & 0xff) | (all.result & 3) << 8 | (all.black & 1 << 10)}) {}

  Joined occupied_, ones_, twos_, fours_, black_;
  Joined labels_;  // a Record's bytes from its move on
};

}  // namespace
}  // namespace sparsefeed::chess::sliced
