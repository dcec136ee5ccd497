#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "chess/record.h"
#include "offline/output_file.h"

namespace sparsefeed::offline {

// A uniform shuffle of more records than fit in memory.
//
// They are cut into piles, each shuffled and written to a spool file. Then each batch draws how
// many it takes from the top of each pile, as drawing its records one by one from all that are left
// would, and is shuffled itself. Batches can so be fetched side by side. Not thread-safe.
class Shuffler {
 public:
  struct State {
    uint64_t spooled = 0;
    std::vector<uint64_t> dealt;  // from each pile
    uint64_t batches = 0;
  };

  // It keeps `state` up to date, and can start from any that it left there with the spool synced.
  Shuffler(OutputFile& spool, uint64_t memory, uint64_t key, State& state);

  uint64_t pile_size() const { return pile_size_; }

  // Only the last may be short. All come before the first batch.
  void add_pile(std::span<chess::Record> records);

  uint64_t left() const;

  // The next batch, as a function that fetches it on any thread.
  std::function<chess::Records()> deal();

  // Frees the disk of what has been dealt. No batch may be waiting to be fetched.
  void discard_dealt();

 private:
  OutputFile& spool_;
  uint64_t pile_size_;
  uint64_t key_;
  State& state_;
};

}  // namespace sparsefeed::offline
