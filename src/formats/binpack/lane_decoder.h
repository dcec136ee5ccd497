// Include this inside a target region, and kernels.h before the region.
#pragma once

#include "formats/binpack/lane_rules.h"

namespace sparsefeed::formats::binpack {

// Decodes and filters sixteen chunks side by side, one per 64-bit lane of the vector type V.
//
// A step reads one entry in every lane and plays its move, without a branch. It knows ordinary
// moves only. A lane that meets anything else (a chain's end, castling, promotion, a chance of en
// passant, a fault: about 3 % of entries) is taken back and given to its ChunkDecoder until all is
// ordinary again. So the rare rules and every error message exist once.
//
// The step also holds each entry's draw against an upper bound on its chance. Only the few that
// pass leave the lanes, to be judged exactly.
template <class V>
class LaneDecoder {
 public:
  explicit LaneDecoder(std::span<ChunkJob> jobs)
      : waiting_(jobs), sieve_(jobs.front().sifter.sieve()) {}

  void run() {
    for (int lane = 0; lane < kLanes; ++lane) refill(lane, *now_);
    while (std::popcount(busy_) >= kFewestLanes) step();
    for (uint32_t rest = busy_; rest != 0; rest &= rest - 1) finish_alone(std::countr_zero(rest));
  }

 private:
  using Mask = typename V::Mask;

  static constexpr int kLanes = 16;
  static constexpr int kVectors = kLanes / V::kWidth;
  // With fewer, the wait for each step's long chain of results is slower than scalar code.
  static constexpr int kFewestLanes = 3;
  static constexpr uint64_t kAll = ~uint64_t{0};
  static constexpr uint64_t kNowhere = 0;  // what idle lanes read

  // What changes with every entry.
  struct State {
    V us, them, pawns, diagonal, straight, kings, castling_rooks;
    V black;  // all ones when Black is to move
    V pieces, rule50;
    V score;  // the previous entry's, in 16 bits
    V last_real_score_large;
    V bit;  // counted from address 0
    V ordinal;
  };
  using States = std::array<State, kVectors>;

  // What holds for a whole chain.
  struct Chain {
    V end_bit, last_ordinal, ply_less_ordinal, decisive, key;
  };

  // The entry being read.
  struct Reading {
    lanes::BitReader<V> text;
    V from, to, targets;
    Mask unusual, lucky;
  };

  // Each phase is one long chain of dependent instructions. Running it for all the vectors before
  // the next one starts gives the CPU independent work that is close enough together to overlap.
  [[gnu::flatten]] void step() {
    const int vectors = (static_cast<int>(std::bit_width(busy_)) + V::kWidth - 1) / V::kWidth;
    const States& now = *now_;
    States& next = *next_;
    uint32_t unusual = 0;
    uint32_t hopeful = 0;
    for (int v = 0; v < vectors; ++v) {
      read_piece(now[v], readings_[v]);
      readings_[v].lucky = lucky(now[v], chains_[v]);
    }
    for (int v = 0; v < vectors; ++v) list_targets(now[v], readings_[v]);
    for (int v = 0; v < vectors; ++v) read_target(readings_[v]);
    for (int v = 0; v < vectors; ++v) {
      read_score(now[v], chains_[v], readings_[v], next[v]);
      apply_move(now[v], readings_[v], next[v]);
      hopeful |= sift(now[v], chains_[v], readings_[v], next[v]).bits() << v * V::kWidth;
      unusual |= readings_[v].unusual.bits() << v * V::kWidth;
    }
    for (hopeful &= busy_ & ~unusual; hopeful != 0; hopeful &= hopeful - 1) {
      judge(std::countr_zero(hopeful));
    }
    for (unusual &= busy_; unusual != 0; unusual &= unusual - 1) redo(std::countr_zero(unusual));
    std::swap(now_, next_);
  }

  // The lanes whose draw is below the bound for their ply and piece count.
  Mask lucky(const State& state, const Chain& chain) const {
    const V ply_bucket = min32((state.ordinal + chain.ply_less_ordinal) >> ply_shift_, V(31));
    const V bound = multiply32(
        multiply32(by_ply_[ply_bucket], by_piece_count_[state.pieces - V(1)]), bound_unit_);
    return when(drawing_, lanes::draw(chain.key, state.ordinal)) < bound;
  }

  static void read_piece(const State& state, Reading& reading) {
    auto text = lanes::BitReader<V>::at(state.bit);
    const lanes::CountedSquares<V> ours(state.us);
    const V piece = text.take_index(ours.size());
    reading.text = text;
    reading.from = ours.nth(piece);
    reading.unusual = ~(piece < ours.size());
  }

  static void list_targets(const State& state, Reading& reading) {
    using chess::Color;
    constexpr uint64_t kWhitePawnSteps = pawn_attacks(Color::kWhite, bit(lanes::kStepOrigin));
    constexpr uint64_t kBlackPawnSteps = pawn_attacks(Color::kBlack, bit(lanes::kStepOrigin));
    const V piece = V(1) << reading.from;
    const V occupied = state.us | state.them;
    const Mask white = state.black == V(0);
    const Mask no_pawn = disjoint(piece, state.pawns);
    const Mask no_king = disjoint(piece, state.kings);

    const V pawn = piece & state.pawns;
    const V one_ahead = select(white, pawn << 8, pawn >> 8) & ~occupied;
    const V two_ahead = select(white, one_ahead << 8 & V(chess::rank_mask(3)),
                               one_ahead >> 8 & V(chess::rank_mask(4))) &
                        ~occupied;
    const V steps = select(
        no_pawn,
        select(no_king, V(knight_attacks(lanes::kStepOrigin)), V(king_attacks(lanes::kStepOrigin))),
        select(white, V(kWhitePawnSteps), V(kBlackPawnSteps)));
    const V stepped = when(disjoint(piece, state.diagonal | state.straight),
                           lanes::step_attacks(reading.from, steps));
    const V slid =
        unless(disjoint(piece, state.diagonal), lanes::diagonal_attacks(reading.from, occupied)) |
        unless(disjoint(piece, state.straight), lanes::straight_attacks(reading.from, occupied));
    reading.targets =
        ((stepped | slid) & select(no_pawn, ~state.us, state.them)) | one_ahead | two_ahead;
    // A king's castling rights lengthen its list.
    reading.unusual = reading.unusual | ~(no_king | disjoint(state.castling_rooks, state.us));
  }

  static void read_target(Reading& reading) {
    const lanes::CountedSquares<V> targets(reading.targets);
    const V option = reading.text.take_index(targets.size());
    reading.to = targets.nth(option);
    reading.unusual = reading.unusual | ~(option < targets.size());
  }

  static void read_score(const State& state, const Chain& chain, Reading& reading, State& next) {
    Mask too_long;
    lanes::BitReader<V> text = reading.text;
    next.score = (text.take_score_difference(too_long) - state.score) & V(0xffff);
    // No lane ever moves past its end, so the next load is safe whatever the bytes were.
    const Mask overran = chain.end_bit < text.position;
    next.bit = select(overran, state.bit, text.position);
    next.ordinal = state.ordinal + V(1);
    reading.unusual = reading.unusual | too_long | overran | (state.ordinal == chain.last_ordinal);
  }

  static void apply_move(const State& state, Reading& reading, State& next) {
    const V from = V(1) << reading.from;
    const V to = V(1) << reading.to;
    const V others = ~(from | to);
    const auto moved = [&](V set) { return (set & others) | unless(disjoint(set, from), to); };
    const Mask no_pawn = disjoint(state.pawns, from);
    const Mask quiet = disjoint(state.them, to);
    next.us = state.them & others;
    next.them = (state.us & others) | to;
    next.pawns = moved(state.pawns);
    next.diagonal = moved(state.diagonal);
    next.straight = moved(state.straight);
    next.kings = moved(state.kings);
    next.castling_rooks = state.castling_rooks & others;
    next.black = ~state.black;
    next.pieces = state.pieces - unless(quiet, V(1));
    next.rule50 = when(no_pawn & quiet, state.rule50 + V(1));

    // Any option of a pawn about to promote lands on an end rank. A neighbour across the board's
    // edge is a false alarm, which costs only time.
    const V promoted = next.pawns & V(chess::rank_mask(0) | chess::rank_mask(7));
    const V double_pushed = (from << 16 | from >> 16) & to & next.pawns;
    const V capturers = (double_pushed << 1 | double_pushed >> 1) & state.pawns & state.them;
    reading.unusual = reading.unusual | ~((promoted | capturers | (state.kings & to)) == V(0));
  }

  // The lanes whose entry may be kept. It follows Sifter::offer; within a chain the ply always
  // grows.
  Mask sift(const State& state, const Chain& chain, const Reading& reading, State& next) const {
    constexpr uint64_t kLarge = filter::Sifter::kLargeScore;
    const Mask no_score = next.score == V(chess::Entry::kNoScore);
    const Mask placeholder =
        (next.score == V(0)) & ~disjoint(state.last_real_score_large, chain.decisive);
    const Mask large = V(2 * kLarge) < ((next.score + V(kLarge)) & V(0xffff));
    next.last_real_score_large =
        select(no_score | placeholder, state.last_real_score_large, when(large, V(kAll)));
    const Mask dropped = (no_score & skip_no_score_) | (placeholder & skip_placeholders_) |
                         (~disjoint(state.them, V(1) << reading.to) & skip_captures_);
    return reading.lucky & ~dropped;
  }

  // From here on, one lane at a time.

  static chess::Position position_in(const State& state, int i) {
    const bool black = state.black.get(i) != 0;
    const uint64_t swap = (state.us.get(i) ^ state.them.get(i)) & state.black.get(i);
    return {.colors = {state.us.get(i) ^ swap, state.them.get(i) ^ swap},
            .pawns = state.pawns.get(i),
            .diagonal = state.diagonal.get(i),
            .straight = state.straight.get(i),
            .kings = state.kings.get(i),
            .castling_rooks = state.castling_rooks.get(i),
            .side_to_move = static_cast<chess::Color>(black),
            .rule50 = static_cast<uint8_t>(state.rule50.get(i))};
  }

  static uint64_t first_bit(const ChunkJob& job) {
    return 8 * reinterpret_cast<uintptr_t>(job.decoder.payload().data());
  }

  static int8_t result_after(const ChunkDecoder::Chain& chain, uint32_t plies) {
    return static_cast<int8_t>(chain.result * (1 - 2 * static_cast<int>(plies % 2)));
  }

  static uint16_t saturated(uint32_t ply) {
    return static_cast<uint16_t>(std::min<uint32_t>(ply, UINT16_MAX));
  }

  // A job's decoder and sifter stay as they were when its lane was loaded.
  [[gnu::noinline, gnu::flatten]] void judge(int lane) {
    const int v = lane / V::kWidth;
    const int i = lane % V::kWidth;
    ChunkJob& job = *jobs_[lane];
    const auto ordinal = static_cast<uint32_t>((*now_)[v].ordinal.get(i));
    const uint32_t steps = ordinal - job.sifter.progress().ordinal;
    job.sifter.judge(chess::Entry{.position = position_in((*now_)[v], i),
                                  .move = {static_cast<chess::Square>(readings_[v].from.get(i)),
                                           static_cast<chess::Square>(readings_[v].to.get(i))},
                                  .score = static_cast<int16_t>((*next_)[v].score.get(i)),
                                  .ply = saturated(job.decoder.chain().ply + steps),
                                  .result = result_after(job.decoder.chain(), steps)},
                     ordinal, pack_);
  }

  // Brings the lane's job to where the lane was before this step.
  void unload(int lane) {
    const State& state = (*now_)[lane / V::kWidth];
    const int i = lane % V::kWidth;
    ChunkJob& job = *jobs_[lane];
    ChunkDecoder::Chain& chain = job.decoder.chain();
    const auto ordinal = static_cast<uint32_t>(state.ordinal.get(i));
    const uint32_t steps = ordinal - job.sifter.progress().ordinal;
    chain = {.position = position_in(state, i),
             .score = static_cast<int16_t>(state.score.get(i)),
             .result = result_after(chain, steps),
             .ply = chain.ply + steps,
             .remaining = chain.remaining - steps,
             .bit = state.bit.get(i) - first_bit(job)};
    job.sifter.progress() = {.ordinal = ordinal,
                             .previous_ply = saturated(chain.ply - 1),
                             .last_real_score_large = state.last_real_score_large.get(i) != 0};
  }

  void load(int lane, States& states) {
    State& state = states[lane / V::kWidth];
    Chain& constants = chains_[lane / V::kWidth];
    const int i = lane % V::kWidth;
    ChunkJob& job = *jobs_[lane];
    const ChunkDecoder::Chain& chain = job.decoder.chain();
    const chess::Position& position = chain.position;
    const uint64_t ordinal = job.sifter.progress().ordinal;
    state.us.set(i, position.us());
    state.them.set(i, position.them());
    state.pawns.set(i, position.pawns);
    state.diagonal.set(i, position.diagonal);
    state.straight.set(i, position.straight);
    state.kings.set(i, position.kings);
    state.castling_rooks.set(i, position.castling_rooks);
    state.black.set(i, position.side_to_move == chess::Color::kBlack ? kAll : 0);
    state.pieces.set(i, chess::count(position.occupied()));
    state.rule50.set(i, position.rule50);
    state.score.set(i, static_cast<uint16_t>(chain.score));
    state.last_real_score_large.set(i, job.sifter.progress().last_real_score_large ? kAll : 0);
    state.bit.set(i, first_bit(job) + chain.bit);
    state.ordinal.set(i, ordinal);
    constants.end_bit.set(i, first_bit(job) + 8 * job.decoder.payload().size());
    constants.last_ordinal.set(i, ordinal + chain.remaining - 1);
    constants.ply_less_ordinal.set(i, chain.ply - ordinal);
    constants.decisive.set(i, chain.result != 0 ? kAll : 0);
    constants.key.set(i, job.sifter.key());
  }

  // Takes at least one entry, and goes on until the next one may be ordinary. False if the job
  // ends.
  [[gnu::noinline, gnu::flatten]] bool advance(ChunkJob& job) const {
    const ChunkDecoder::Chain& chain = job.decoder.chain();
    do {
      if (!job.step(pack_)) return false;
    } while (chain.remaining < 2 || chain.position.en_passant != 0);
    return true;
  }

  [[gnu::noinline, gnu::flatten]] void redo(int lane) {
    unload(lane);
    if (advance(*jobs_[lane])) {
      load(lane, *next_);
    } else {
      refill(lane, *next_);
    }
  }

  // Gives the lane the next waiting job, or parks it.
  [[gnu::noinline]] void refill(int lane, States& states) {
    while (!waiting_.empty()) {
      jobs_[lane] = &waiting_.front();
      waiting_ = waiting_.subspan(1);
      if (advance(*jobs_[lane])) {
        busy_ |= 1U << lane;
        load(lane, states);
        return;
      }
    }
    busy_ &= ~(1U << lane);
    const uint64_t nowhere = 8 * reinterpret_cast<uintptr_t>(&kNowhere);
    for (States& both : states_) both[lane / V::kWidth].bit.set(lane % V::kWidth, nowhere);
    chains_[lane / V::kWidth].end_bit.set(lane % V::kWidth, nowhere);
  }

  void finish_alone(int lane) {
    unload(lane);
    while (advance(*jobs_[lane])) {
    }
  }

  static Mask everywhere(bool yes) { return V(uint64_t{yes}) == V(1); }

  // A step reads one of these and writes the other, so it can be taken back lane by lane.
  std::array<States, 2> states_{};
  States* now_ = &states_[0];
  States* next_ = &states_[1];
  std::array<Chain, kVectors> chains_{};
  std::array<Reading, kVectors> readings_{};

  std::span<ChunkJob> waiting_;
  std::array<ChunkJob*, kLanes> jobs_{};
  uint32_t busy_ = 0;  // a bit per lane

  const filter::Sieve& sieve_;
  const chess::Packer pack_ = chess::fastest_packer();
  const Mask skip_no_score_ = everywhere(sieve_.settings().skip_no_score);
  const Mask skip_placeholders_ = everywhere(sieve_.settings().skip_placeholder_zero);
  const Mask skip_captures_ = everywhere(sieve_.settings().filtered);
  const Mask drawing_ = everywhere(!sieve_.calibrating());
  const lanes::ByteTable<V> by_ply_{sieve_.bound().by_ply};
  const lanes::ByteTable<V> by_piece_count_{sieve_.bound().by_piece_count};
  const V ply_shift_ = static_cast<uint64_t>(sieve_.bound().ply_shift);
  const V bound_unit_ = uint64_t{sieve_.bound().unit};
};

}  // namespace sparsefeed::formats::binpack
