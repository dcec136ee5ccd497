// Reading blocks on all workers, in bounded memory, with the results in order.
#pragma once

#include <any>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "offline/inputs.h"
#include "positions/block_list.h"
#include "positions/file_reader.h"

namespace sparsefeed::offline {

// A block on a route. A scan can start at any that it has given.
struct Stop {
  size_t file = 0;
  uint64_t block = 0;
  uint64_t place = 0;  // among the route's blocks in file order, as in docs/order.md
  uint64_t turn = 0;   // in the order of reading
};

using positions::BlockChoice;

inline Stop stop_at_place(const positions::BlockList& blocks, uint64_t place) {
  const auto [file, block] = blocks[place];
  return {file, block, place};
}

// Which blocks are read. By default all, in file order.
struct Route {
  BlockChoice wanted;

  // If set, these in place of that. Those of a wrapped file must be together and rising.
  std::function<Stop(uint64_t turn)> stop_at;
  uint64_t turns = 0;
};

struct Reading {
  const filter::FilterTables* tables = nullptr;
  chess::Fields needs;
  size_t most_reports = 8;
  std::function<uint64_t(const Stop&)> key_of;  // null for 0
  // Runs on a worker, and may change the contents.
  std::function<std::any(const Stop&, formats::BlockContents&)> digest;
  // Scans that run together divide the memory for reading ahead, which one alone has to itself.
  double share = 1;
};

struct ScannedBlock {
  Stop stop;
  formats::BlockContents contents;
  std::any digest;
};

// One pass over a route. Not thread-safe.
class Scan {
 public:
  Scan(std::span<const PositionFile> files, Route route, Reading reading, Workers& workers,
       const Stop& start = {});

  // None at the end. An error is thrown when its turn comes, and the scan can go on after it.
  std::optional<ScannedBlock> next();

  // The share of the route that lies before the latest block.
  double done() const { return done_; }
  // The file of the latest block or error.
  size_t file() const { return file_; }

 private:
  struct Visit {
    ScannedBlock block;
    std::shared_ptr<positions::FileReader> reader;
    double done = 0;
    std::exception_ptr error;
    size_t records = 0;  // a measure of the memory that it took
  };
  using Visits = std::vector<Visit>;

  size_t records_ahead() const;
  size_t tasks_ahead() const;
  void fill_pipeline(size_t most_tasks);
  std::optional<Visit> plan_visit();
  bool make_room(positions::FileReader& reader, const Stop& stop);
  const std::shared_ptr<positions::FileReader>& reader_of(size_t file);
  void read(Visits& visits, size_t expected) const;
  void read_from_one_file(std::span<Visit* const> visits, size_t expected) const;

  std::span<const PositionFile> files_;
  Route route_;
  Reading reading_;
  size_t workers_;
  std::vector<uint64_t> bytes_before_;  // each file, and the end

  Stop next_;
  std::map<size_t, std::shared_ptr<positions::FileReader>> readers_;
  size_t latest_file_ = 0;
  std::deque<Stop> being_read_;

  // These follow what was seen, and have no bearing on the results.
  size_t depth_ = 1;
  size_t blocks_per_task_ = 1;
  size_t expected_records_ = 0;
  size_t largest_block_ = 1;  // in records

  std::deque<Visit> finished_;
  double done_ = 0;
  size_t file_ = 0;
  Pipeline<Visits> pipeline_;  // last, for its tasks use the rest
};

}  // namespace sparsefeed::offline
