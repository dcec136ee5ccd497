#include "stream/batch_planner.h"

#include <algorithm>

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
    : batching_(batching), windows_(windows), frontier_(start) {
  if (start > Cursor{windows.value_or(kLastWindow), 0}) fail_cursor(start);
}

Cursor BatchPlanner::cursor() const {
  return unplanned_.empty() ? frontier_
                            : Cursor{unplanned_.front().window, unplanned_.front().begin};
}

bool BatchPlanner::needs_window() const {
  return unplanned_items_ < batching_.global_size() && frontier_.window != windows_;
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
  const uint64_t size = std::min(unplanned_items_, batching_.global_size());
  if (size == 0 || (size < batching_.global_size() && batching_.drop_last)) return std::nullopt;

  const uint64_t first = size * batching_.rank / batching_.world_size;
  const uint64_t last = size * (batching_.rank + 1) / batching_.world_size;
  PlannedBatch batch{.start = cursor()};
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
  unplanned_items_ -= size;
  batch.next = cursor();
  return batch;
}

}  // namespace sparsefeed::stream
