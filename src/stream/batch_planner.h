#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "stream/order.h"

namespace sparsefeed::stream {

// How the ranks share a finite stream's end, as docs/order.md defines it.
enum class Even {
  kNo,      // a rank's last batch may be empty
  kPad,     // a rank whose last batch is short gets a repeated item
  kSpread,  // the last batch but one leaves an item for each rank
};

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
  Even even = Even::kNo;
  bool may_starve = false;        // a whole pass may have no batch, as one that release 1 began
  std::optional<uint64_t> limit;  // it ends after this many more items of all ranks
};

struct PlannedBatch {
  Cursor start;               // of the global batch
  Cursor next;                // where a stream resumes after it
  std::vector<Slice> slices;  // this rank's part
  bool ends_with_repeat = false;
  uint64_t all_items = 0;  // of the global batch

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

  // None at the end of the stream. Throws, alike for all ranks, if the end cannot be shared out.
  std::optional<PlannedBatch> next();

 private:
  bool spreads() const;
  uint64_t available() const;
  uint64_t next_size() const;
  bool is_dropped(uint64_t size) const;
  void require_items_for_all(uint64_t size) const;
  Slice repeat(uint64_t number) const;

  Batching batching_;
  std::optional<uint64_t> windows_;
  Cursor frontier_;
  std::deque<Slice> unplanned_;
  uint64_t unplanned_items_ = 0;
  bool is_first_batch_;  // of the whole pass
};

}  // namespace sparsefeed::stream
