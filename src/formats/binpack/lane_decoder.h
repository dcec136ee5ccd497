// Include this as chess/sliced/words.h says, and kernels.h before the region.
#pragma once

#include "formats/binpack/lane_judge.h"

namespace sparsefeed::formats::binpack {
namespace {

// Decodes and filters sixteen chunks side by side, one per lane.
//
// A lane that meets anything unusual (a chance of en passant, a fault) is taken back and given to
// its ChunkDecoder until all is ordinary again. So is one whose chain has ended. That is about 1 %
// of entries, and the rare rules and every error message exist once.
//
// The entries that pass the LaneFilter, the *candidates*, go on to be judged exactly. Where they
// are few, they wait for the end of a round of steps, because a loop over them ends in a
// mispredicted branch.
class LaneDecoder {
 public:
  LaneDecoder(std::span<ChunkJob> jobs, bool uses_pext)
      : lane_filter_(jobs.front().entry_filter.tables()),
        judge_(jobs.front().entry_filter.tables(), uses_pext),
        waiting_(jobs),
        packer_{uses_pext} {}

  void run() {
    for (int lane = 0; lane < kLanes; ++lane) refill(lane, before(0));
    while (std::popcount(busy_) >= kFewestLanes) step();
    pass_on(kAllLanes);
    judge_.finish();
    for (uint32_t rest = busy_; rest != 0; rest &= rest - 1) finish_alone(std::countr_zero(rest));
  }

 private:
  // With fewer, a step is slower than scalar code.
  static constexpr int kFewestLanes = 3;
  static constexpr unsigned kRoundSteps = 4;  // a round must fit `candidates_`
  static constexpr unsigned kStates = 8;      // a power of two, above kRoundSteps
  // So that a lane's bytes can be counted in a word.
  static constexpr uint32_t kMostEntriesALoad = size_t{8} * UINT16_MAX / kLongestEntryBits;
  static constexpr std::array<uint8_t, kPaddingBytes> kNowhere{};  // what idle lanes read

  // `candidates_` has a bit for each lane in each step of the round.
  static constexpr uint64_t kFirstLane = 0x0001000100010001;
  static constexpr uint64_t kAllLanes = ~uint64_t{0};

  struct State : LaneState {
    LaneHistory history;
    Words steps;  // since the lane was loaded
  };

  // Like a chess::Packer, but inline.
  struct InlinePacker {
    void operator()(const chess::Entry& entry, chess::Record& record) const {
      if (uses_pext) return chess::pack_with<chess::Bmi2Kit>(entry, record);
      chess::pack_with<chess::PortableKit>(entry, record);
    }

    bool uses_pext;
  };

  // What that step of the round reads.
  State& before(unsigned step) { return states_[(first_state_ + step) % kStates]; }

  [[gnu::flatten]] void step() {
    const State& now = before(step_);
    State& next = before(step_ + 1);
    read_ahead(now);
    LaneStep step(now, next);
    step.read_piece();
    lane_filter_.begin(now);
    step.read_move_and_score(text_starts_, busy_mask_);
    step.play(busy_mask_);
    next.steps = now.steps + 1;
    const Words hopeful =
        lane_filter_.end(now, next.score, step.captures(), now.history, next.history);
    const uint32_t usual = bits_of(step.usual());
    if (const uint32_t candidates = bits_of(hopeful) & busy_ & usual; judges_each_step_) {
      judge_.judge(read_in(step_), candidates);
    } else {
      candidates_ |= uint64_t{candidates} << step_ * kLanes;
    }
    const uint32_t last = bits_of(next.steps == most_steps_);
    for (uint32_t leaving = busy_ & (last | ~usual); leaving != 0; leaving &= leaving - 1) {
      const int lane = std::countr_zero(leaving);
      hand_over(lane, (usual >> lane & 1) != 0);
    }
    if (++step_ == kRoundSteps) {
      pass_on(kAllLanes);
      first_state_ += std::exchange(step_, 0);
    }
  }

  ReadEntries read_in(unsigned step) {
    const State& now = before(step);
    const State& next = before(step + 1);
    return {now, next.move, next.score, next.history.was_placeholder, now.steps, owners_};
  }

  // The lanes take turns. Each moves on by a cache line in some thirty steps.
  void read_ahead(const State& now) const {
    const auto lane = static_cast<int>((first_state_ + step_) % kLanes);
    prefetch_ahead(text_starts_[lane] + now.text.byte[lane], 128);
  }

  // From here on, one lane at a time.

  static uint16_t saturated(uint32_t ply) {
    return static_cast<uint16_t>(std::min<uint32_t>(ply, UINT16_MAX));
  }

  // Sends on the candidates of some lanes, the earliest first.
  void pass_on(uint64_t lanes) {
    const uint64_t chosen = candidates_ & lanes;
    candidates_ ^= chosen;
    if (chosen != 0) add_to_judge(chosen);
  }

  [[gnu::noinline, gnu::flatten]] void add_to_judge(uint64_t candidates) {
    for (; candidates != 0; candidates &= candidates - 1) {
      const unsigned place = std::countr_zero(candidates);
      judge_.add(read_in(place / kLanes), static_cast<int>(place % kLanes));
    }
  }

  // A job stays as it was when its lane was loaded. This brings it to where the lane is in `state`.
  void unload(int lane, const State& state) {
    ChunkJob& job = *jobs_[lane];
    ChunkDecoder::Chain& chain = job.decoder.chain();
    const uint32_t steps = state.steps[lane];
    chain = {.position = state.position(lane),
             .score = static_cast<int16_t>(state.score[lane]),
             .result = static_cast<int8_t>(state.result[lane]),
             .ply = chain.ply + steps,
             .remaining = chain.remaining - steps,
             .bit = 8 * (chain.bit / 8 + state.text.byte[lane]) + state.text.bit[lane]};
    job.entry_filter.note_marks(state.history.marks[lane]);
    filter::EntryFilter::Progress& progress = job.entry_filter.progress();
    progress = {.ordinal = progress.ordinal + steps,
                .previous_ply = saturated(chain.ply - 1),
                .last_real_score_large = state.history.last_real_score_large[lane] != 0};
  }

  // The entries that a lane may take: those of the chain that are sure to lie within the chunk. So
  // a step needs no check of its bounds, whatever the bytes are.
  static uint32_t entries_in_reach(ChunkJob& job) {
    const ChunkDecoder::Chain& chain = job.decoder.chain();
    const uint64_t bits = 8 * job.decoder.payload().size() - chain.bit;
    return static_cast<uint32_t>(std::min<uint64_t>(chain.remaining, bits / kLongestEntryBits));
  }

  void load(int lane, State& state) {
    ChunkJob& job = *jobs_[lane];
    const ChunkDecoder::Chain& chain = job.decoder.chain();
    const filter::EntryFilter::Progress& progress = job.entry_filter.progress();
    state.set(lane, chain.position);
    state.ply.set(lane, saturated(chain.ply));
    state.result.set(lane, +chain.result);
    state.score.set(lane, chain.score);
    text_starts_[lane] = job.decoder.payload().data() + chain.bit / 8;
    state.text.set(lane, text_starts_[lane], chain.bit % 8);
    state.history.last_real_score_large.set(lane, -int{progress.last_real_score_large});
    state.history.marks.set(lane, 0);
    state.steps.set(lane, 0);
    most_steps_.set(lane, std::min(entries_in_reach(job), kMostEntriesALoad));
    owners_.set(lane, job.entry_filter, progress.ordinal);
    lane_filter_.load(lane, job.entry_filter.key(), progress.ordinal);
  }

  // Takes at least one entry, and goes on until the next one may be ordinary. False if the job
  // ends.
  [[gnu::noinline, gnu::flatten]] bool advance(ChunkJob& job) {
    // The job's earlier entries may still be with the judge, and must be kept first.
    const auto keep_order = [&](const chess::Entry& entry) {
      if (!judge_.is_empty() && job.entry_filter.may_keep(entry)) judge_.finish();
    };
    do {
      if (!job.step(packer_, packer_.uses_pext, keep_order)) {
        if (job.entry_filter.tables().uses_queue()) judge_.finish();
        job.entry_filter.end_of_entries();
        return false;
      }
    } while (entries_in_reach(job) == 0 || job.decoder.chain().position.en_passant != 0);
    return true;
  }

  [[gnu::noinline, gnu::flatten]] void hand_over(int lane, bool step_counts) {
    pass_on(kFirstLane << lane);
    unload(lane, before(step_ + (step_counts ? 1 : 0)));
    if (advance(*jobs_[lane])) {
      load(lane, before(step_ + 1));
    } else {
      refill(lane, before(step_ + 1));
    }
  }

  // Gives the lane the next waiting job, or parks it.
  [[gnu::noinline]] void refill(int lane, State& state) {
    while (!waiting_.empty()) {
      jobs_[lane] = &waiting_.front();
      waiting_ = waiting_.subspan(1);
      jobs_[lane]->entry_filter.always_note_checks();
      if (advance(*jobs_[lane])) {
        busy_ |= 1U << lane;
        busy_mask_.set(lane, 0xffff);
        load(lane, state);
        return;
      }
    }
    busy_ &= ~(1U << lane);
    busy_mask_.set(lane, 0);
    text_starts_[lane] = kNowhere.data();
    state.text.set(lane, kNowhere.data(), 0);
  }

  void finish_alone(int lane) {
    unload(lane, before(step_));
    while (advance(*jobs_[lane])) {
    }
  }

  // A ring. Each step reads one and writes the next, so it can be taken back lane by lane.
  std::array<State, kStates> states_{};
  LaneFilter lane_filter_;
  LaneJudge judge_;
  Words most_steps_{}, busy_mask_{};
  LaneOwners owners_;
  TextStarts text_starts_{};
  unsigned first_state_ = 0;  // of this round
  unsigned step_ = 0;         // in this round
  uint64_t candidates_ = 0;

  std::span<ChunkJob> waiting_;
  std::array<ChunkJob*, kLanes> jobs_{};
  uint32_t busy_ = 0;  // a bit per lane
  const InlinePacker packer_;
  // Judging in place is quicker than copying, where most entries are candidates.
  const bool judges_each_step_ = waiting_.front().entry_filter.tables().bound().passes_most;
};

}  // namespace
}  // namespace sparsefeed::formats::binpack
