#pragma once

#include <optional>
#include <vector>

#include "offline/calibration.h"
#include "offline/export/plan.h"
#include "offline/findings.h"

namespace sparsefeed::offline {

// The positions that one source has for one part, pass after pass, under a stream's keys. Not
// thread-safe.
class SourceReader {
 public:
  struct Cursor {
    uint64_t taken = 0;
    uint64_t pass = 0;
    uint64_t taken_before_pass = 0;
    bool in_block = false;  // false until the pass has given a block
    Stop stop;
    uint64_t offset = 0;  // among what the block gives
    double done = 0;      // of the pass
  };

  struct Setup {
    const Plan& plan;
    const Plan::OutputPart& part;
    const positions::SourceTables& tables;
    const Session& session;
    Findings& findings;
    std::function<void()> on_block;
  };

  // It keeps `cursor` up to date, and can start from any value that it left there.
  SourceReader(const Setup& setup, size_t source, Cursor& cursor);

  // Whether the pass has more to take, which it reads on to find out.
  bool has_more();

  // Appends up to `most` positions, all from one block, and returns how many. 0 ends the pass.
  uint64_t take(uint64_t most, chess::Records& out);

  void start_next_pass();

  // Whether a sample of it is spread over the whole source.
  bool reads_in_any_order() const { return places_.has_value(); }

 private:
  void start_scan();
  bool load_block();
  void refine(const Stop& stop, uint64_t key, filter::FilterResult& filtered) const;

  const Setup& setup_;
  size_t number_;
  const Plan::OpenedSource& source_;
  Cursor& cursor_;
  const filter::FilterTables everything_ = filter::FilterTables::for_later_filtering();
  std::optional<positions::BlockList> places_;
  chess::Records block_;
  std::optional<Scan> scan_;  // last, for its tasks use the rest
};

}  // namespace sparsefeed::offline
