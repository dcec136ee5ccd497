// Reading one binpack entry in every lane and playing its move. Include it as chess/sliced/words.h
// says, and kernels.h before the region.
#pragma once

#include "chess/sliced/positions.h"
#include "formats/binpack/lane_text.h"

namespace sparsefeed::formats::binpack {
namespace {

using sliced::Boards;
using sliced::doubled;

// The place between two entries of a chain, in every lane. The ply and result are the next one's.
struct LaneState : sliced::Positions {
  Words score, move;  // of the previous entry
  TextPlace text;
};

// One step from `now` to `next`. It knows all moves but en passant.
class LaneStep {
 public:
  LaneStep(const LaneState& now, LaneState& next) : now_(now), next_(next), text_(now.text) {}

  void read_piece() {
    const Words piece = text_.take_index(now_.our_pieces);
    from_ = sliced::SquareList(now_.us)[piece];
    usual_ = piece < now_.our_pieces;
  }

  // A king's list ends with its castling rooks. A pawn that promotes has four options a target.
  // Idle lanes, outside `busy`, must not move on through memory.
  void read_move_and_score(const TextStarts& starts, Words busy) {
    is_ = {.pawn = from_.is_in(now_.pawns),
           .diagonal = from_.is_in(now_.diagonal),
           .straight = from_.is_in(now_.straight),
           .king = from_.number() == now_.our_king};
    const sliced::SquareList targets(sliced::targets(from_, is_, now_.black, now_.us, now_.them));
    rooks_ = now_.castling_rooks & is_.king & (now_.black ^ 0x00ff);
    const Words rook_count = min(rooks_ & doubled(0x01), 1) + min(rooks_ & doubled(0x80), 1);
    const Words options = targets.size() + rook_count;
    const Words option = text_.take_index(options);
    usual_ = usual_ & (option < options);
    past_targets_ = option - targets.size();
    to_ = targets[option];

    promotes_ = is_.pawn & (from_.rank == (Words(doubled(6)) ^ (now_.black & doubled(7))));
    promoted_ = text_.take_two_bits(promotes_);
    Words too_long;
    next_.score = text_.take_score_difference(too_long) - now_.score;
    usual_ = without(usual_, too_long);
    next_.text.move_on(now_.text, text_.bits_taken() & busy, starts);
  }

  void play(Words busy) {
    const Words has_target = is_negative(past_targets_);
    const Words from = from_.number(), to = to_.number();
    const Boards goal = to_.word.alone(to_.bit & has_target);
    const Boards both = from_.board() | goal;
    const auto moved = [&](const Boards& set, Words arrives) {
      return without(set, both) | when(arrives, goal);
    };
    // A promotion's two bits are 1 for a bishop, 2 for a rook and 3 for a queen.
    next_.pawns = moved(now_.pawns, is_.pawn ^ promotes_);
    next_.diagonal = moved(now_.diagonal, is_.diagonal | is_negative(promoted_ << 15));
    next_.straight = moved(now_.straight, is_.straight | (Words(1) < promoted_));
    next_.us = without(now_.them, goal);
    next_.them = now_.us ^ both;
    next_.our_king = now_.their_king;
    next_.their_king = select(is_.king, to, now_.our_king);
    next_.castling_rooks = without(now_.castling_rooks, both.end_ranks() | rooks_);
    next_.black = ~now_.black;

    const Words enemies = to_.word.of(now_.them);
    captures_ = holds(enemies, to_.bit) & has_target;
    next_.our_pieces = now_.their_pieces + captures_;
    next_.their_pieces = now_.our_pieces;
    next_.rule50 = without(now_.rule50 + 1, is_.pawn | captures_);
    next_.ply = saturated_sum(now_.ply, 1);
    next_.result = Words(0) - now_.result;
    next_.move = (join_bytes(to << 2, from) & 0x3ffc) | promoted_ |
                 (promotes_ & kind_bits(chess::Move::Kind::kPromotion));

    // A neighbour across the board's edge is a false alarm, which costs only time.
    const Words pushes_twice = is_.pawn & (magnitude(to - from) == doubled(16));
    const Words capturers = (to_.bit << 1 | to_.bit >> 1) & enemies & to_.word.of(now_.pawns);
    const Words takes_king = captures_ & (to == now_.their_king);
    usual_ = without(usual_, takes_king | without(pushes_twice, capturers == 0));

    // Most steps have no lane that castles.
    if (const Words castles = without(usual_ & busy, has_target); any(castles)) [[unlikely]]
      castle(castles);
  }

  // Masks. Outside `usual`, `next` is of no use: the entry has a fault, may allow en passant, or
  // has a move that no chain can go on from.
  Words usual() const { return usual_; }
  Words captures() const { return captures_; }

 private:
  static constexpr int kind_bits(chess::Move::Kind kind) { return static_cast<int>(kind) << 14; }

  // Completes `play`, which has only lifted the king.
  void castle(Words castles) {
    const Words queenside = without(past_targets_ == 0, (rooks_ & doubled(0x01)) == 0);
    const auto by_side = [&](int for_queenside, int for_kingside) {
      return select(queenside, doubled(for_queenside), doubled(for_kingside));
    };
    const Words home = castles & (now_.black ^ 0x00ff);
    const Words king_goal = by_side(0x04, 0x40) & home;
    const Words rook_move = by_side(0x09, 0xa0) & home;
    next_.them = next_.them ^ Boards::in_end_ranks(king_goal | rook_move);
    next_.straight = next_.straight ^ Boards::in_end_ranks(rook_move);
    const Words rank_start = from_.rank << 3;
    next_.their_king = select(castles, rank_start | by_side(2, 6), next_.their_king);
    const Words move = join_bytes((rank_start | by_side(0, 7)) << 2, from_.number()) & 0x3ffc;
    next_.move = select(castles, move | kind_bits(chess::Move::Kind::kCastling), next_.move);
    const Words goals = without(king_goal | rook_move, rooks_);
    usual_ = usual_ & (((now_.us | now_.them).end_ranks() & goals) == 0);
  }

  const LaneState& now_;
  LaneState& next_;
  EntryReader text_;
  sliced::Squares from_, to_;
  sliced::Kinds is_;
  Words rooks_, past_targets_, promotes_, promoted_, captures_, usual_;
};

}  // namespace
}  // namespace sparsefeed::formats::binpack
