#pragma once

#include <deque>
#include <string>
#include <vector>

#include "offline/export/source_reader.h"
#include "offline/findings.h"

namespace sparsefeed::offline {

// The positions of one part: its sources' in the shares of their weights, until there are enough.
// Not thread-safe.
class Mixer {
 public:
  struct State {
    std::vector<SourceReader::Cursor> cursors;
    std::vector<uint64_t> given;  // by source; at the end, less than was taken
    bool finished = false;
  };

  // It keeps `state` and `findings` up to date, and can start from any that `fill` left there.
  Mixer(Plan& plan, const Plan::OutputPart& part, const Session& session, State& state,
        Findings& findings);

  // Appends until `out` has `enough` or the part is finished, and never past `most`. Between the
  // two it stops where a block ends, so that games stay whole.
  void fill(chess::Records& out, uint64_t enough, uint64_t most);

  // What the user should know about the part, once it is finished.
  std::vector<std::string> warnings() const;

 private:
  uint64_t given() const;
  double done() const;
  std::vector<uint64_t> apportion(uint64_t count) const;
  void mix_round(uint64_t count, chess::Records& out);
  void draw(size_t source, uint64_t count, chess::Records& out);
  [[noreturn]] void fail_barren(size_t source) const;

  const Plan& plan_;
  const Plan::OutputPart& part_;
  State& state_;
  positions::SourceTables tables_;
  SourceReader::Setup setup_;
  std::deque<SourceReader> readers_;
};

}  // namespace sparsefeed::offline
