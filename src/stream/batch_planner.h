#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "stream/order.h"

namespace sparsefeed::stream {

// How a stream is cut up. None of it changes the order of the items.
struct Batching {
  static constexpr uint64_t kMaxBatchSize = uint64_t{1} << 20;
  static constexpr uint64_t kMaxGlobalBatchSize = uint64_t{1} << 26;

  void validate() const;
  uint64_t global_size() const { return uint64_t{batch_size} * world_size; }

  uint32_t batch_size = 0;  // per rank
  uint32_t rank = 0;
  uint32_t world_size = 1;
  bool drop_last = false;
};

struct PlannedBatch {
  Cursor start;               // of the global batch
  Cursor next;                // where a stream resumes after it
  std::vector<Slice> slices;  // this rank's part

  uint64_t items() const;
};

// Works out which items each batch has, from the sizes of the windows alone.
class BatchPlanner {
 public:
  BatchPlanner(const Batching& batching, Cursor start, std::optional<uint64_t> windows);

  // Where the next batch starts.
  Cursor cursor() const;

  // The first window whose size is not known.
  uint64_t frontier() const { return frontier_.window; }

  // Whether `next` needs the frontier's size first.
  bool needs_window() const;
  void add_window(uint64_t size);

  // None at the end of the stream.
  std::optional<PlannedBatch> next();

 private:
  Batching batching_;
  std::optional<uint64_t> windows_;
  Cursor frontier_;
  std::deque<Slice> unplanned_;
  uint64_t unplanned_items_ = 0;
};

}  // namespace sparsefeed::stream
