// The two forms of `sparsefeed export`. docs/tools.md describes them.
#pragma once

#include <filesystem>

#include "offline/export/job.h"

namespace sparsefeed::offline {

struct Overwriting {
  bool force = false;
  bool pick_up = false;
};

// Runs JOB.toml in the run folder JOB.
void export_job(const std::filesystem::path& job_file, Overwriting overwriting,
                const Session& session);

// Writes one file, or for "-" to standard output. The job must have no split.
void export_file(ExportJob job, const std::filesystem::path& output, bool force,
                 const Session& session);

}  // namespace sparsefeed::offline
