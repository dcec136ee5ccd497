#include "stream/batch_planner.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace sparsefeed::stream {
namespace {

// Far beyond any real run, and low enough that no arithmetic on it overflows.
constexpr uint64_t kLastWindow = uint64_t{1} << 44;

[[noreturn]] void fail_cursor(Cursor cursor) {
  fail(ErrorKind::kMismatch, "cannot resume: this stream has no item {} in window {}",
       cursor.offset, cursor.window);
}

}  // namespace

void Batching::validate() const {
  if (batch_size == 0 || batch_size > kMaxBatchSize) {
    fail(ErrorKind::kInvalidArgument, "batch_size is {}; it must be from 1 to {}", batch_size,
         kMaxBatchSize);
  }
  if (rank >= world_size) {
    fail(ErrorKind::kInvalidArgument, "rank is {}; it must be below world_size, which is {}", rank,
         world_size);
  }
  if (global_size() > kMaxGlobalBatchSize) {
    fail(ErrorKind::kInvalidArgument, "batch_size times world_size is {}; the limit is {}",
         global_size(), kMaxGlobalBatchSize);
  }
}

uint64_t PlannedBatch::items() const {
  uint64_t count = 0;
  for (const Slice& slice : slices) count += slice.count;
  return count;
}

BatchPlanner::BatchPlanner(const Batching& batching, Cursor start, std::optional<uint64_t> windows)
    : batching_(batching), windows_(windows), frontier_(start), is_first_batch_(start == Cursor{}) {
  if (start > Cursor{windows.value_or(kLastWindow), 0}) fail_cursor(start);
}

Cursor BatchPlanner::cursor() const {
  return unplanned_.empty() ? frontier_
                            : Cursor{unplanned_.front().window, unplanned_.front().begin};
}

bool BatchPlanner::needs_window() const {
  const uint64_t wanted = batching_.global_size() + (spreads() ? batching_.world_size : 0);
  return unplanned_items_ < std::min(wanted, batching_.limit.value_or(wanted)) &&
         frontier_.window != windows_;
}

void BatchPlanner::add_window(uint64_t size) {
  if (frontier_.offset > size) fail_cursor(frontier_);
  if (const uint64_t count = size - frontier_.offset; count > 0) {
    unplanned_.push_back({frontier_.window, frontier_.offset, count});
    unplanned_items_ += count;
  }
  frontier_ = {frontier_.window + 1, 0};
}

std::optional<PlannedBatch> BatchPlanner::next() {
  const uint64_t size = next_size();
  require_items_for_all(size);
  if (size == 0 || is_dropped(size)) return std::nullopt;
  is_first_batch_ = false;

  const uint64_t rank = batching_.rank;
  const uint64_t ranks = batching_.world_size;
  const uint64_t odd = size % ranks;
  const bool pads = batching_.even == Even::kPad;
  const auto start_of = [&](uint64_t r) {
    return pads ? size / ranks * r + std::min(r, odd) : size * r / ranks;
  };
  const uint64_t first = start_of(rank);
  const uint64_t last = start_of(rank + 1);
  PlannedBatch batch{.start = cursor(), .ends_with_repeat = pads && odd != 0 && rank >= odd};
  const Slice repeated = batch.ends_with_repeat ? repeat(rank - odd) : Slice{};
  for (uint64_t taken = 0; taken < size;) {
    Slice& slice = unplanned_.front();
    const uint64_t count = std::min(slice.count, size - taken);
    const uint64_t from = std::max(taken, first);
    const uint64_t to = std::min(taken + count, last);
    if (from < to) batch.slices.push_back({slice.window, slice.begin + (from - taken), to - from});
    taken += count;
    slice.begin += count;
    slice.count -= count;
    if (slice.count == 0) unplanned_.pop_front();
  }
  if (batch.ends_with_repeat) batch.slices.push_back(repeated);
  unplanned_items_ -= size;
  if (batching_.limit) *batching_.limit -= size;
  batch.all_items = size;
  batch.next = cursor();
  return batch;
}

bool BatchPlanner::spreads() const {
  return batching_.even == Even::kSpread && (windows_ || batching_.limit) &&
         batching_.world_size > 1 && !batching_.drop_last;
}

// The unplanned items that lie within the limit.
uint64_t BatchPlanner::available() const {
  return std::min(unplanned_items_, batching_.limit.value_or(UINT64_MAX));
}

// Of the next global batch.
uint64_t BatchPlanner::next_size() const {
  const uint64_t size = std::min(available(), batching_.global_size());
  const uint64_t rest = available() - size;
  const uint64_t ranks = batching_.world_size;
  const bool leaves_items = spreads() && rest > 0 && rest < ranks && available() >= 2 * ranks;
  return leaves_items ? available() - ranks : size;
}

bool BatchPlanner::is_dropped(uint64_t size) const {
  const uint64_t ranks = batching_.world_size;
  const uint64_t padded = batching_.even == Even::kPad ? divide_up(size, ranks) * ranks : size;
  return batching_.drop_last && padded < batching_.global_size();
}

void BatchPlanner::require_items_for_all(uint64_t size) const {
  const bool is_whole_pass = is_first_batch_ && !batching_.may_starve;
  if (is_whole_pass && size == 0) {
    fail(ErrorKind::kMismatch,
         "this finite stream has no items; give it more data, or a filter that keeps more");
  }
  if (is_whole_pass && is_dropped(size)) {
    fail(ErrorKind::kMismatch,
         "this finite stream has {} item(s), and drop_last leaves none for {} rank(s) with "
         "batch_size {}; turn drop_last off{}",
         size, batching_.world_size, batching_.batch_size,
         batching_.batch_size == 1 ? ", or use even=\"pad\"" : ", or lower batch_size");
  }
  if (spreads() && size > 0 && size < batching_.world_size) {
    fail(ErrorKind::kMismatch,
         "this finite stream's {} batch has {} item(s) for {} ranks, so one would get nothing; "
         "use even=\"pad\", which repeats items and marks them, or {}",
         is_first_batch_ ? "only" : "last", size, batching_.world_size,
         is_first_batch_ ? "world_size=1" : "drop_last=True");
  }
}

// Repeats go round the items from the start of the last batch's first window, which is at hand.
Slice BatchPlanner::repeat(uint64_t number) const {
  number %= unplanned_.front().begin + available();
  for (auto slice = unplanned_.begin();; ++slice) {
    const uint64_t window_size = slice->begin + slice->count;
    if (number < window_size) return {slice->window, number, 1};
    number -= window_size;
  }
}

}  // namespace sparsefeed::stream
