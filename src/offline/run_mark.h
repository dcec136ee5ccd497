// run.json, the mark that says that a folder is a run's, and of which run and job.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace sparsefeed::offline {

inline constexpr const char* kMarkName = "run.json";

// What a run folder is made for.
struct RunJob {
  std::string kind;  // "export"
  std::string config;
  std::string resolved_config;
  // All that the result depends on. A job is continued only with the same settings.
  std::map<std::string, std::string> settings;
  // The version of the job's saved state. The work behind a state of another is done again.
  int checkpoint_version = 1;
};

// An id tells a run's backup from that of another run with the same name.
std::string new_run_id();

// Writes the mark into `folder`, which is or will become the run folder `home`.
void publish_mark(const std::filesystem::path& folder, const RunJob& job, const std::string& id,
                  const std::filesystem::path& home);

// Whether `folder` has a mark just as release 1 wrote it.
bool has_release_1_mark(const std::filesystem::path& folder);

// The functions below throw if a folder has no mark, so that it is left alone.

std::string read_run_id(const std::filesystem::path& folder);

// Whether release 1 began the run, whichever release has marked the folder since.
bool began_in_release_1(const std::filesystem::path& folder);

// Throws unless the run has the job's kind and settings, and names the first that differs.
void require_same_job(const std::filesystem::path& folder, const RunJob& job);

// Throws unless `copy` is a backup of the run `id` in `folder`.
void require_backup_of(const std::string& id, const std::filesystem::path& copy,
                       const std::filesystem::path& folder);

}  // namespace sparsefeed::offline
