// Include this inside a target region, and kernels.h before the region.
#pragma once

#include "formats/binpack/lane_step.h"

namespace sparsefeed::formats::binpack {

// Decodes and filters sixteen chunks side by side, one per 64-bit lane of the vector type V.
//
// A lane that meets anything unusual (a promotion, a chance of en passant, a
// fault) is taken back and given to its ChunkDecoder until all is ordinary again. So is one whose
// chain has ended. That is under 2 % of entries, and the rare rules and every error message exist
// once.
//
// Only the few entries that pass the LaneFilter leave the lanes, to be judged exactly.
template <class V>
class LaneDecoder {
 public:
  explicit LaneDecoder(std::span<ChunkJob> jobs)
      : tables_(jobs.front().entry_filter.tables()), waiting_(jobs) {}

  void run() {
    for (int lane = 0; lane < kLanes; ++lane) refill(lane, *now_);
    while (std::popcount(busy_) >= kFewestLanes) step();
    unstage_all();
    for (uint32_t rest = busy_; rest != 0; rest &= rest - 1) finish_alone(std::countr_zero(rest));
  }

 private:
  static constexpr int kLanes = 16;
  static constexpr int kVectors = kLanes / V::kWidth;
  // With fewer, the wait for each step's long chain of results is slower than scalar code.
  static constexpr int kFewestLanes = 3;
  static constexpr size_t kSlots = 32;
  static constexpr uint64_t kNowhere = 0;  // what idle lanes read

  using State = LaneState<V>;
  using States = std::array<State, kVectors>;

  struct Moves {
    V from, to;
  };

  [[gnu::flatten]] void step() {
    const int vectors = kVectors == 1 || busy_ >> V::kWidth == 0 ? 1 : kVectors;
    const States& now = *now_;
    States& next = *next_;
    uint32_t usual = 0;
    uint32_t hopeful = 0;
    uint32_t last = 0;
    uint32_t castling = 0;
    std::array<LaneEntry<V>, kVectors> entries;
    read_ahead();
    for (int v = 0; v < vectors; ++v) {
      entries[v].read_piece(now[v]);
      hopeful |= tables_.lucky(now[v], chains_[v]).bits() << v * V::kWidth;
      last |= (now[v].ordinal == chains_[v].last_ordinal).bits() << v * V::kWidth;
    }
    for (int v = 0; v < vectors; ++v) entries[v].list_targets(now[v]);
    for (int v = 0; v < vectors; ++v) entries[v].read_target(now[v]);
    for (int v = 0; v < vectors; ++v) {
      entries[v].read_score(now[v], chains_[v], next[v]);
      entries[v].apply_move(now[v], next[v]);
      hopeful &=
          ~(tables_.follow(now[v], chains_[v], entries[v].quiet, next[v]).bits() << v * V::kWidth);
      moves_[v] = {entries[v].from, entries[v].to};
      usual |= entries[v].usual.bits() << v * V::kWidth;
      castling |= narrow(entries[v].castles).bits() << v * V::kWidth;
    }
    // entry_in builds ordinary moves only.
    usual &= ~(castling & hopeful);
    hopeful &= busy_ & usual;
    if (staging_) {
      stage();
    } else if (hopeful != 0) {
      uses_queue_ ? enqueue(hopeful) : calibrating_ ? calibrate(hopeful) : judge(hopeful);
    }
    for (uint32_t leaving = busy_ & (last | ~usual); leaving != 0; leaving &= leaving - 1) {
      const int lane = std::countr_zero(leaving);
      hand_over(lane, (usual >> lane & 1) != 0);
    }
    std::swap(now_, next_);
    if (++slot_ == kSlots) {
      unstage_all();
      slot_ = 0;
      first_slots_.fill(0);
    }
  }

  // The lanes take turns. Each moves on by a cache line in some thirty steps.
  void read_ahead() {
    const auto lane = static_cast<int>(slot_ % kLanes);
    const uint64_t bit = wide((*now_)[lane / V::kWidth].bit, lane);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(bit / 8 + 128));
  }

  // From here on, one lane at a time.

  static uint64_t wide(const V& vector, int lane) {
    return lanes::get<uint64_t>(vector, lane & (V::kWidth - 1));
  }

  static uint32_t number(const typename V::Numbers& vector, int lane) {
    return lanes::get<uint32_t>(vector, lane & (V::kWidth - 1));
  }

  static chess::Position position_in(const State& state, int lane) {
    const bool black = wide(state.ahead, lane) == State::kBlack;
    const uint64_t us = wide(state.us, lane);
    const uint64_t them = wide(state.them, lane);
    const uint64_t swap = (us ^ them) & chess::all_if(black ? 1 : 0);
    return {.colors = {us ^ swap, them ^ swap},
            .pawns = wide(state.pawns, lane),
            .diagonal = wide(state.diagonal, lane),
            .straight = wide(state.straight, lane),
            .kings = wide(state.kings, lane),
            .castling_rooks = wide(state.castling_rooks, lane),
            .side_to_move = static_cast<chess::Color>(black),
            .rule50 = static_cast<uint8_t>(number(state.rule50, lane))};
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

  auto packer() const {
    return [fast = has_fast_pext_](const chess::Entry& entry, chess::Record& record) {
      if (fast) return chess::pack_with<chess::Bmi2Kit>(entry, record);
      chess::pack_with<chess::PortableKit>(entry, record);
    };
  }

  // The one that this step has read.
  chess::Entry entry_in(const States& now, const States& next, int lane) const {
    const int v = kVectors == 1 ? 0 : lane / V::kWidth;
    const uint32_t turn = wide(now[v].ahead, lane) == State::kBlack ? ~0U : 0;
    return {
        .position = position_in(now[v], lane),
        .move = {static_cast<chess::Square>(wide(moves_[v].from, lane)),
                 static_cast<chess::Square>(wide(moves_[v].to, lane))},
        .score = static_cast<int16_t>(number(next[v].score, lane)),
        .ply = saturated(number(now[v].ordinal, lane) + number(chains_[v].ply_less_ordinal, lane)),
        .result = static_cast<int8_t>((number(chains_[v].whites_result, lane) ^ turn) - turn)};
  }

  // Without a branch, so that the lanes' long calculations overlap.
  uint32_t winners_among(uint32_t hopeful) const {
    uint32_t winners = 0;
    for (; hopeful != 0; hopeful &= hopeful - 1) {
      const int lane = std::countr_zero(hopeful);
      const State& state = (*now_)[lane / V::kWidth];
      const filter::EntryFilter& entry_filter = jobs_[lane]->entry_filter;
      const filter::Chance chance =
          entry_filter.tables().chance_of(filter::Labels().seen(entry_in(*now_, *next_, lane)),
                                          static_cast<int>(number(state.pieces, lane)));
      winners |= uint32_t{filter::draw(entry_filter.key(), number(state.ordinal, lane)) < chance}
                 << lane;
    }
    return winners;
  }

  [[gnu::noinline, gnu::flatten]] void judge(uint32_t hopeful) {
    for (uint32_t rest = winners_among(hopeful); rest != 0; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      jobs_[lane]->entry_filter.keep_if_admitted(entry_in(*now_, *next_, lane), packer());
    }
  }

  [[gnu::noinline, gnu::flatten]] void calibrate(uint32_t hopeful) {
    for (; hopeful != 0; hopeful &= hopeful - 1) {
      const int lane = std::countr_zero(hopeful);
      jobs_[lane]->entry_filter.calibrate(entry_in(*now_, *next_, lane));
    }
  }

  [[gnu::noinline, gnu::flatten]] void enqueue(uint32_t hopeful) {
    for (; hopeful != 0; hopeful &= hopeful - 1) {
      const int lane = std::countr_zero(hopeful);
      const State& state = (*now_)[lane / V::kWidth];
      const chess::Entry entry = entry_in(*now_, *next_, lane);
      const bool placeholder =
          entry.score == 0 && entry.result != 0 && number(state.last_real_score_large, lane) != 0;
      jobs_[lane]->entry_filter.enqueue(entry, packer(), filter::Labels().seen(entry),
                                        number(state.ordinal, lane), placeholder);
    }
  }

  // What an idle or unusual lane leaves in its slot is never used.
  [[gnu::noinline, gnu::flatten]] void stage() {
    const States& now = *now_;
    const States& next = *next_;
    const size_t slot = slot_;
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane)
      chess::pack_with<chess::Bmi2Kit>(entry_in(now, next, lane), staged_[lane][slot]);
  }

  void unstage(int lane, size_t end) {
    if (!staging_) return;
    jobs_[lane]->entry_filter.keep(std::span(staged_[lane]).first(end).subspan(first_slots_[lane]));
  }

  [[gnu::noinline]] void unstage_all() {
    for (uint32_t rest = busy_; rest != 0; rest &= rest - 1) unstage(std::countr_zero(rest), slot_);
  }

  // A job stays as it was when its lane was loaded. This brings it to where the lane is in
  // `states`.
  void unload(int lane, const States& states) {
    const State& state = states[lane / V::kWidth];
    ChunkJob& job = *jobs_[lane];
    ChunkDecoder::Chain& chain = job.decoder.chain();
    const uint32_t ordinal = number(state.ordinal, lane);
    const uint32_t steps = ordinal - job.entry_filter.progress().ordinal;
    chain = {.position = position_in(state, lane),
             .score = static_cast<int16_t>(number(state.score, lane)),
             .result = result_after(chain, steps),
             .ply = chain.ply + steps,
             .remaining = chain.remaining - steps,
             .bit = wide(state.bit, lane) - first_bit(job)};
    if (!staging_) job.entry_filter.note_marks(number(state.marks, lane));
    job.entry_filter.progress() = {
        .ordinal = ordinal,
        .previous_ply = saturated(chain.ply - 1),
        .last_real_score_large = number(state.last_real_score_large, lane) != 0};
  }

  // The entries that a lane may take: those of the chain that are sure to lie within the chunk. So
  // a step needs no check of its bounds, whatever the bytes are.
  static uint32_t entries_in_reach(ChunkJob& job) {
    const ChunkDecoder::Chain& chain = job.decoder.chain();
    const uint64_t bits = 8 * job.decoder.payload().size() - chain.bit;
    return static_cast<uint32_t>(std::min<uint64_t>(chain.remaining, bits / kLongestEntryBits));
  }

  void load(int lane, States& states) {
    State& state = states[lane / V::kWidth];
    LaneChain<V>& constants = chains_[lane / V::kWidth];
    const auto set_wide = [i = lane % V::kWidth](V& vector, uint64_t value) {
      lanes::set<uint64_t>(vector, i, value);
    };
    const auto set = [i = lane % V::kWidth](typename V::Numbers& vector, auto value) {
      lanes::set<uint32_t>(vector, i, static_cast<uint32_t>(value));
    };
    ChunkJob& job = *jobs_[lane];
    const ChunkDecoder::Chain& chain = job.decoder.chain();
    const chess::Position& position = chain.position;
    const uint32_t ordinal = job.entry_filter.progress().ordinal;
    set_wide(state.us, position.us());
    set_wide(state.them, position.them());
    set_wide(state.pawns, position.pawns);
    set_wide(state.diagonal, position.diagonal);
    set_wide(state.straight, position.straight);
    set_wide(state.kings, position.kings);
    set_wide(state.castling_rooks, position.castling_rooks);
    set_wide(state.ahead,
             position.side_to_move == chess::Color::kBlack ? State::kBlack : State::kWhite);
    set_wide(state.bit, first_bit(job) + chain.bit);
    set(state.pieces, chess::count(position.occupied()));
    set(state.rule50, position.rule50);
    set(state.ordinal, ordinal);
    set(state.score, static_cast<uint16_t>(chain.score));
    set(state.last_real_score_large, job.entry_filter.progress().last_real_score_large);
    set(state.marks, 0);
    set_wide(constants.stride_mask, ~uint64_t{0});
    set(constants.last_ordinal, ordinal + entries_in_reach(job) - 1);
    set(constants.ply_less_ordinal, chain.ply - ordinal);
    set(constants.whites_result, result_after(chain, index(position.side_to_move)));
    set(constants.key_low, job.entry_filter.key());
    set(constants.key_high, job.entry_filter.key() >> 32);
  }

  // Takes at least one entry, and goes on until the next one may be ordinary. False if the job
  // ends.
  [[gnu::noinline, gnu::flatten]] bool advance(ChunkJob& job) const {
    do {
      if (!job.step(packer(), has_fast_pext_)) return false;
    } while (entries_in_reach(job) == 0 || job.decoder.chain().position.en_passant != 0);
    return true;
  }

  [[gnu::noinline, gnu::flatten]] void hand_over(int lane, bool step_counts) {
    unstage(lane, slot_ + (step_counts ? 1 : 0));
    first_slots_[lane] = slot_ + 1;
    unload(lane, step_counts ? *next_ : *now_);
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
    const int i = lane % V::kWidth;
    for (States& both : states_)
      lanes::set<uint64_t>(both[lane / V::kWidth].bit, i,
                           8 * reinterpret_cast<uintptr_t>(&kNowhere));
    lanes::set<uint64_t>(chains_[lane / V::kWidth].stride_mask, i, 0);
  }

  void finish_alone(int lane) {
    unload(lane, *now_);
    while (advance(*jobs_[lane])) {
    }
  }

  // A step reads one of these and writes the other, so it can be taken back lane by lane.
  std::array<States, 2> states_{};
  std::array<LaneChain<V>, kVectors> chains_{};
  std::array<Moves, kVectors> moves_{};
  const LaneFilter<V> tables_;
  States* now_ = &states_[0];
  States* next_ = &states_[1];

  std::span<ChunkJob> waiting_;
  std::array<ChunkJob*, kLanes> jobs_{};
  uint32_t busy_ = 0;  // a bit per lane
  const bool has_fast_pext_ = has_fast_pext();
  const bool calibrating_ = waiting_.front().entry_filter.tables().calibrating();
  const bool uses_queue_ = waiting_.front().entry_filter.tables().uses_queue();

  // Where all is kept, each step packs its entries into the next slot, and they go on in runs.
  const bool staging_ = has_fast_pext_ && waiting_.front().entry_filter.tables().keeps_all();
  size_t slot_ = 0;
  std::array<size_t, kLanes> first_slots_{};  // of those that have not gone on
  // One more, so that the lanes fall into different sets of the cache.
  std::array<std::array<chess::Record, kSlots + 1>, kLanes> staged_;
};

}  // namespace sparsefeed::formats::binpack
