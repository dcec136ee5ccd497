// Reading one binpack entry in every lane and playing its move. V is a lane type; include this
// inside its target region.
#pragma once

#include "chess/lanes/attacks.h"
#include "formats/binpack/lane_rules.h"

namespace sparsefeed::formats::binpack {

// What changes with every entry.
template <class V>
struct LaneState {
  // The rotations that take a pawn one rank ahead.
  static constexpr uint64_t kWhite = 8;
  static constexpr uint64_t kBlack = 56;

  V us, them, pawns, diagonal, straight, kings, castling_rooks;
  V ahead;
  V bit;  // counted from address 0
  typename V::Numbers pieces, rule50, ordinal;
  typename V::Numbers score;  // the previous entry's, in 16 bits
  typename V::Numbers last_real_score_large;
  typename V::Numbers marks;  // for "no score", since the lane was loaded
};

// What holds while a lane follows one chain.
template <class V>
struct LaneChain {
  V stride_mask;  // all ones, or 0 in an idle lane, which must not move on through memory
  typename V::Numbers last_ordinal, ply_less_ordinal, whites_result, key_low, key_high;
};

// The entry being read. It knows ordinary moves and castling; `usual` says where it has met those.
//
// Each phase is one long chain of dependent instructions. Running it for all the vectors before the
// next one starts gives the CPU independent work that is close enough together to overlap.
template <class V>
struct LaneEntry {
  using N = typename V::Numbers;
  using State = LaneState<V>;

  void read_piece(const State& state) {
    text = BitReader<V>::at(state.bit);
    const V piece = text.take_index(count(state.us));
    from = lanes::nth_square(state.us, piece);
    fits = piece < count(state.us);
  }

  void list_targets(const State& state) {
    using chess::rank_mask;
    const lanes::Piece<V> piece(from);
    const V occupied = state.us | state.them;
    origin = piece.bit();
    is_pawn = holds(state.pawns, origin);
    is_king = holds(state.kings, origin);
    is_diagonal = holds(state.diagonal, origin);
    is_straight = holds(state.straight, origin);

    const V one_ahead = when(is_pawn, rotate(origin, state.ahead)) & ~occupied;
    two_ahead = rotate(one_ahead & V(rank_mask(2) | rank_mask(5)), state.ahead) & ~occupied &
                V(rank_mask(3) | rank_mask(4));
    const V steps = select(is_pawn, rotate(V(chess::beside(bit(lanes::kStepOrigin))), state.ahead),
                           select(is_king, V(king_attacks(lanes::kStepOrigin)),
                                  V(knight_attacks(lanes::kStepOrigin))));
    const V attacks = select(is_diagonal | is_straight,
                             when(is_diagonal, piece.diagonal_attacks(occupied)) |
                                 when(is_straight, piece.straight_attacks(occupied)),
                             piece.step_attacks(steps));
    targets = (attacks & select(is_pawn, state.them, ~state.us)) | one_ahead | two_ahead;
  }

  // A king's list ends with its castling rooks. Those options leave `goal` empty.
  void read_target(const State& state) {
    rooks = when(is_king, state.castling_rooks & state.us);
    const V steps = count(targets);
    const V options = steps + count(rooks);
    const V option = text.take_index(options);
    fits = fits & (option < options);
    past_steps = option - steps;
    castles = fits & ~(option < steps);
    goal = V(1) << lanes::nth_square(targets, option);
  }

  // Completes `apply_move` in the lanes that castle. Most steps have none, and skip this.
  void castle(const State& state, State& next) {
    const V later_rook = rooks & (rooks - V(1));
    const V rook = select(past_steps == V(0), rooks ^ later_rook, later_rook);
    const auto kingside = disjoint(rook, V(chess::kFileA));
    const V king_goal = when(castles, select(kingside, origin << 2, origin >> 2));
    const V rook_goal = when(castles, select(kingside, origin << 1, origin >> 1));
    const V rook_move = when(castles, rook) | rook_goal;
    next.them = next.them ^ king_goal ^ rook_move;
    next.kings = next.kings | king_goal;
    next.straight = next.straight ^ rook_move;
    usual = usual & narrow(disjoint(state.us | state.them, king_goal | rook_goal));
  }

  void read_score(const State& state, const LaneChain<V>& chain, State& next) {
    typename N::Mask too_long;
    next.score = (text.take_score_difference(too_long) - state.score) & N(0xffff);
    next.bit = state.bit + (text.taken & chain.stride_mask);
    next.ordinal = state.ordinal + N(1);
    usual = ~too_long;
  }

  void apply_move(const State& state, State& next) {
    const V both = origin | goal;
    const auto moved = [&](V set, typename V::Mask moves) {
      return select(moves, (set & ~goal) ^ both, set & ~goal);
    };
    next.us = state.them & ~goal;
    next.them = state.us ^ both;
    next.pawns = moved(state.pawns, is_pawn);
    next.diagonal = moved(state.diagonal, is_diagonal);
    next.straight = moved(state.straight, is_straight);
    next.kings = moved(state.kings, is_king);
    next.castling_rooks = state.castling_rooks & ~(both | rooks);
    next.ahead = state.ahead ^ V(State::kWhite ^ State::kBlack);
    quiet = narrow(disjoint(state.them, goal));
    next.pieces = select(quiet, state.pieces, state.pieces - N(1));
    next.rule50 = when(~narrow(is_pawn) & quiet, state.rule50 + N(1));

    // Any option of a pawn about to promote lands on an end rank. A neighbour across the board's
    // edge is a false alarm, which costs only time.
    const V promoted = next.pawns & V(chess::rank_mask(0) | chess::rank_mask(7));
    const V double_pushed = goal & two_ahead;
    const V capturers = (double_pushed << 1 | double_pushed >> 1) & state.pawns & state.them;
    usual = usual & narrow(fits & ((promoted | capturers | (state.kings & goal)) == V(0)));
  }

  BitReader<V> text;
  V from, past_steps;
  V origin, goal, targets, two_ahead, rooks;
  typename V::Mask is_pawn, is_king, is_diagonal, is_straight, castles, fits;
  typename N::Mask usual, quiet;
};

// The part of the filter that lanes can afford: the rules on scores and captures, and each entry's
// draw against an upper bound on its chance.
template <class V>
class LaneFilter {
 public:
  using N = typename V::Numbers;
  using Mask = typename N::Mask;

  explicit LaneFilter(const filter::FilterTables& tables)
      : skip_no_score_(everywhere(tables.settings().skip_no_score)),
        skip_placeholders_(everywhere(tables.bound().drops_placeholders)),
        skip_captures_(everywhere(tables.bound().drops_captures)),
        draw_shift_(tables.calibrating() ? 32U : 2U),
        by_ply_(tables.bound().by_ply),
        by_piece_count_(tables.bound().by_piece_count),
        ply_shift_(static_cast<uint32_t>(tables.bound().ply_shift)),
        half_unit_((tables.bound().unit + 1) / 2) {}

  // Draw and bound are both halved, which keeps them clear of the sign. Calibration draws 0.
  uint32_t lucky(const LaneState<V>& state, const LaneChain<V>& chain) const {
    const N ply_bucket = min((state.ordinal + chain.ply_less_ordinal) >> ply_shift_, N(31));
    const N bound = by_ply_[ply_bucket] * by_piece_count_[state.pieces - N(1)] * half_unit_;
    return (random_bits(chain.key_low, chain.key_high, state.ordinal) >> draw_shift_ < bound)
        .bits();
  }

  // Notes the entry's score in `next`, as EntryFilter::offer would, and gives the lanes that drop
  // it. Within a chain the ply always grows.
  uint32_t follow(const LaneState<V>& state, const LaneChain<V>& chain, Mask quiet,
                  LaneState<V>& next) const {
    constexpr uint32_t kLarge = filter::EntryFilter::kLargeScore;
    const Mask no_score = next.score == N(chess::Entry::kNoScore);
    // The right side is 1 after a large score in a decisive game, and else 0.
    const Mask placeholder = next.score < (state.last_real_score_large & chain.whites_result);
    const Mask large = N(2 * kLarge) < ((next.score + N(kLarge)) & N(0xffff));
    next.last_real_score_large =
        select(no_score | placeholder, state.last_real_score_large, when(large, N(1)));
    next.marks = state.marks + when(no_score, N(1));
    return (no_score.bits() & skip_no_score_) | (placeholder.bits() & skip_placeholders_) |
           (~quiet.bits() & skip_captures_);
  }

 private:
  static uint32_t everywhere(bool yes) { return yes ? (1U << V::kWidth) - 1 : 0; }

  uint32_t skip_no_score_, skip_placeholders_, skip_captures_;  // a bit per lane
  N draw_shift_;
  typename N::Table by_ply_, by_piece_count_;
  N ply_shift_, half_unit_;
};

}  // namespace sparsefeed::formats::binpack
