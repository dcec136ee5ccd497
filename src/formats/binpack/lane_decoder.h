// Include this inside a target region, and kernels.h before the region.
#pragma once

#include "formats/binpack/lane_judge.h"

namespace sparsefeed::formats::binpack {

// Decodes and filters sixteen chunks side by side, one per 64-bit lane of the vector type V.
//
// A lane that meets anything unusual (a promotion, a chance of en passant, a
// fault) is taken back and given to its ChunkDecoder until all is ordinary again. So is one whose
// chain has ended. That is under 2 % of entries, and the rare rules and every error message exist
// once.
//
// The few entries that pass the LaneFilter, the *candidates*, go on to be judged exactly. They wait
// for the end of a round of steps, because a loop over them ends in a mispredicted branch.
template <class V>
class LaneDecoder {
 public:
  explicit LaneDecoder(std::span<ChunkJob> jobs)
      : lane_filter_(jobs.front().entry_filter.tables()),
        judge_(jobs.front().entry_filter.tables()),
        waiting_(jobs) {}

  void run() {
    for (int lane = 0; lane < kLanes; ++lane) refill(lane, before(0));
    while (std::popcount(busy_) >= kFewestLanes) step();
    pass_on(kAllLanes);
    judge_.finish();
    unstage_all();
    for (uint32_t rest = busy_; rest != 0; rest &= rest - 1) finish_alone(std::countr_zero(rest));
  }

 private:
  static constexpr int kLanes = 16;
  static constexpr int kVectors = kLanes / V::kWidth;
  // With fewer, the wait for each step's long chain of results is slower than scalar code.
  static constexpr int kFewestLanes = 3;
  static constexpr unsigned kStates = 4;  // a power of two, and a round must fit `candidates_`
  static constexpr unsigned kRoundSteps = kStates - 1;
  static constexpr size_t kSlots = 32;
  static constexpr uint64_t kNowhere = 0;  // what idle lanes read

  // `candidates_` has a bit for each lane in each step of the round.
  static constexpr uint64_t kFirstLane = 0x0001000100010001;
  static constexpr uint64_t kAllLanes = ~uint64_t{0};

  using State = LaneState<V>;
  using States = std::array<State, kVectors>;

  // What that step of the round reads.
  States& before(unsigned step) { return states_[(first_state_ + step) % kStates]; }

  [[gnu::flatten]] void step() {
    const int vectors = kVectors == 1 || busy_ >> V::kWidth == 0 ? 1 : kVectors;
    const States& now = before(step_);
    States& next = before(step_ + 1);
    uint32_t usual = 0;
    uint32_t hopeful = 0;
    uint32_t last = 0;
    uint32_t castling = 0;
    std::array<LaneEntry<V>, kVectors> entries;
    read_ahead(now);
    for (int v = 0; v < vectors; ++v) {
      entries[v].read_piece(now[v]);
      hopeful |= lane_filter_.lucky(now[v], chains_[v]) << v * V::kWidth;
      last |= (now[v].ordinal == chains_[v].last_ordinal).bits() << v * V::kWidth;
    }
    for (int v = 0; v < vectors; ++v) entries[v].list_targets(now[v]);
    for (int v = 0; v < vectors; ++v) entries[v].read_target(now[v]);
    for (int v = 0; v < vectors; ++v) {
      entries[v].read_score(now[v], chains_[v], next[v]);
      entries[v].apply_move(now[v], next[v]);
      hopeful &=
          ~(lane_filter_.follow(now[v], chains_[v], entries[v].quiet, next[v]) << v * V::kWidth);
      if (const uint32_t castles = narrow(entries[v].castles).bits() << v * V::kWidth & busy_)
          [[unlikely]] {
        entries[v].castle(now[v], next[v]);
        castling |= castles;
      }
      usual |= entries[v].usual.bits() << v * V::kWidth;
    }
    // A ReadEntry has ordinary moves only.
    usual &= ~(castling & hopeful);
    if (staging_) {
      stage(now, next);
    } else {
      candidates_ |= uint64_t{hopeful & busy_ & usual} << step_ * kLanes;
    }
    for (uint32_t leaving = busy_ & (last | ~usual); leaving != 0; leaving &= leaving - 1) {
      const int lane = std::countr_zero(leaving);
      hand_over(lane, (usual >> lane & 1) != 0);
    }
    if (staging_ && ++slot_ == kSlots) unstage_all();
    if (++step_ == kRoundSteps) {
      pass_on(kAllLanes);
      first_state_ += std::exchange(step_, 0);
    }
  }

  // The lanes take turns. Each moves on by a cache line in some thirty steps.
  void read_ahead(const States& now) const {
    const auto lane = static_cast<int>((first_state_ + step_) % kLanes);
    const uint64_t bit = wide(now[lane / V::kWidth].bit, lane);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(bit / 8 + 128));
  }

  // From here on, one lane at a time.

  static uint64_t first_bit(const ChunkJob& job) {
    return 8 * reinterpret_cast<uintptr_t>(job.decoder.payload().data());
  }

  static int8_t result_after(const ChunkDecoder::Chain& chain, uint32_t plies) {
    return static_cast<int8_t>(chain.result * (1 - 2 * static_cast<int>(plies % 2)));
  }

  ReadEntry<V> read_in(unsigned step, int lane) {
    const int v = kVectors == 1 ? 0 : lane / V::kWidth;
    return {before(step)[v], before(step + 1)[v], chains_[v], lane};
  }

  // Sends on the candidates of some lanes, the earliest first.
  void pass_on(uint64_t lanes) {
    const uint64_t chosen = candidates_ & lanes;
    candidates_ ^= chosen;
    if (chosen != 0) uses_queue_ ? enqueue(chosen) : judge(chosen);
  }

  [[gnu::noinline, gnu::flatten]] void judge(uint64_t candidates) {
    for (; candidates != 0; candidates &= candidates - 1) {
      const unsigned place = std::countr_zero(candidates);
      const auto lane = static_cast<int>(place % kLanes);
      judge_.add(read_in(place / kLanes, lane), jobs_[lane]->entry_filter);
    }
  }

  [[gnu::noinline, gnu::flatten]] void enqueue(uint64_t candidates) {
    for (; candidates != 0; candidates &= candidates - 1) {
      const unsigned place = std::countr_zero(candidates);
      const auto lane = static_cast<int>(place % kLanes);
      const ReadEntry<V> read = read_in(place / kLanes, lane);
      const chess::Entry entry = read.entry();
      const bool placeholder = entry.score == 0 && entry.result != 0 &&
                               number(read.now.last_real_score_large, lane) != 0;
      jobs_[lane]->entry_filter.enqueue(entry, packer_, filter::Labels().seen(entry),
                                        number(read.now.ordinal, lane), placeholder);
    }
  }

  // What an idle or unusual lane leaves in its slot is never used.
  [[gnu::noinline, gnu::flatten]] void stage(const States& now, const States& next) {
    const size_t slot = slot_;
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) {
      const int v = lane / V::kWidth;
      chess::pack_with<chess::Bmi2Kit>(ReadEntry<V>{now[v], next[v], chains_[v], lane}.entry(),
                                       staged_[lane][slot]);
    }
  }

  void unstage(int lane, size_t end) {
    if (!staging_) return;
    jobs_[lane]->entry_filter.keep(std::span(staged_[lane]).first(end).subspan(first_slots_[lane]));
  }

  [[gnu::noinline]] void unstage_all() {
    for (uint32_t rest = busy_; rest != 0; rest &= rest - 1) unstage(std::countr_zero(rest), slot_);
    slot_ = 0;
    first_slots_.fill(0);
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
  [[gnu::noinline, gnu::flatten]] bool advance(ChunkJob& job) {
    // The job's earlier entries may still be with the judge, and must be kept first.
    const auto keep_order = [&](const chess::Entry& entry) {
      if (!judge_.is_empty() && job.entry_filter.may_keep(entry)) judge_.finish();
    };
    do {
      if (!job.step(packer_, packer_.uses_pext, keep_order)) return false;
    } while (entries_in_reach(job) == 0 || job.decoder.chain().position.en_passant != 0);
    return true;
  }

  [[gnu::noinline, gnu::flatten]] void hand_over(int lane, bool step_counts) {
    pass_on(kFirstLane << lane);
    unstage(lane, slot_ + (step_counts ? 1 : 0));
    first_slots_[lane] = slot_ + 1;
    unload(lane, before(step_ + (step_counts ? 1 : 0)));
    if (advance(*jobs_[lane])) {
      load(lane, before(step_ + 1));
    } else {
      refill(lane, before(step_ + 1));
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
    lanes::set<uint64_t>(states[lane / V::kWidth].bit, i,
                         8 * reinterpret_cast<uintptr_t>(&kNowhere));
    lanes::set<uint64_t>(chains_[lane / V::kWidth].stride_mask, i, 0);
  }

  void finish_alone(int lane) {
    unload(lane, before(step_));
    while (advance(*jobs_[lane])) {
    }
  }

  // A ring. Each step reads one and writes the next, so it can be taken back lane by lane.
  std::array<States, kStates> states_{};
  std::array<LaneChain<V>, kVectors> chains_{};
  const LaneFilter<V> lane_filter_;
  LaneJudge<V> judge_;
  unsigned first_state_ = 0;  // of this round
  unsigned step_ = 0;         // in this round
  uint64_t candidates_ = 0;

  std::span<ChunkJob> waiting_;
  std::array<ChunkJob*, kLanes> jobs_{};
  uint32_t busy_ = 0;  // a bit per lane
  const InlinePacker packer_;
  const bool uses_queue_ = waiting_.front().entry_filter.tables().uses_queue();

  // Where all is kept, each step packs its entries into the next slot, and they go on in runs.
  const bool staging_ = packer_.uses_pext && waiting_.front().entry_filter.tables().keeps_all();
  size_t slot_ = 0;
  std::array<size_t, kLanes> first_slots_{};  // of those that have not gone on
  // One more, so that the lanes fall into different sets of the cache.
  std::array<std::array<chess::Record, kSlots + 1>, kLanes> staged_;
};

}  // namespace sparsefeed::formats::binpack
