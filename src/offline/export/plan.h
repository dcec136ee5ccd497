#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/units.h"
#include "offline/export/game_split.h"
#include "offline/export/job.h"
#include "offline/findings.h"

namespace sparsefeed::offline {

// A job whose files have been opened. It is a function of the job and of their bytes, so a job that
// is continued makes it again.
struct Plan {
  struct OpenedSource {
    std::string name;
    double share = 1;
    std::vector<PositionFile> files;
    chess::Fields needs;
    bool is_split_by_game = false;
    std::optional<GameSplit> dealt;  // for such a source, in a run that release 1 began
  };

  struct OutputPart {
    std::string name;  // "all" if there is no split
    size_t number = 0;
    std::optional<stream::Part> blocks;
    std::optional<uint64_t> positions;
  };

  Plan(ExportJob export_job, const Session& session);

  // Settles how each source is split, which may take a pass over it.
  void divide(const Session& session);

  // The blocks of a source in which a part has positions.
  BlockChoice blocks_of(const OpenedSource& source, const OutputPart& part) const;

  // Throws the error for a source that gets none of the part's `positions`.
  [[noreturn]] static void fail_small_share(const OpenedSource& source, const OutputPart& part,
                                            uint64_t positions);

  // Whether only some of a source may be taken, which should then not be its beginning.
  bool takes_samples() const { return job.is_mix() || (job.positions && job.shuffle); }

  ExportJob job;
  formats::DeliveredUnit unit;
  std::vector<OpenedSource> sources;
  std::vector<OutputPart> parts;  // those to write
  // What was found in the sources whose games are dealt, which each part reads again.
  Findings findings;
  std::vector<std::string> warnings;
};

}  // namespace sparsefeed::offline
