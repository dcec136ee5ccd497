// Release 1's split by game, which the runs that it began must go on with. Others use GamePart.
#pragma once

#include <array>
#include <vector>

#include "base/random.h"
#include "offline/export/job.h"
#include "offline/findings.h"
#include "offline/scan.h"

namespace sparsefeed::offline {

// Most formats do not mark games. This may take two for one, but does not cut one in two.
bool starts_game(const chess::Record& previous, const chess::Record& record);

// Deals a source's games to the parts in the split's proportions, at least one to each, and without
// the seed. Immutable.
class GameSplit {
 public:
  // Reads all of the files to count the games, and adds what it meets to `findings`.
  GameSplit(std::span<const PositionFile> files, const ExportJob& job, chess::Fields needs,
            Findings& findings, const Session& session);

  uint64_t games() const { return ends_.back(); }

  // Of the unfiltered block at `place`, what belongs to that part and passes the filter.
  chess::Records select(size_t part, uint64_t place, const filter::FilterResult& block,
                        const filter::FilterTables& tables) const;

 private:
  std::vector<uint64_t> first_games_;  // by place
  std::array<uint64_t, 3> ends_{};     // of each part, among the permuted games
};

}  // namespace sparsefeed::offline
