// The folder in which a long job keeps all that it makes. docs/tools.md has the layout.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "offline/backup.h"
#include "offline/checkpoint.h"
#include "offline/json.h"
#include "offline/paths.h"
#include "offline/run_mark.h"
#include "offline/run_options.h"
#include "offline/terminal.h"

namespace sparsefeed::offline {

// Holds the folder against other processes while it lives. Not thread-safe.
class RunFolder {
 public:
  // A resolved job has a line for each of its files.
  static constexpr size_t kLargestJob = size_t{256} << 20;

  // Whether the job is to be continued from a run that release 1 began, or its file is the resolved
  // one of such a run.
  static bool is_of_release_1(const RunOptions& options, const std::filesystem::path& job_file);

  // Whether the job is to be continued, and has ended. This takes no look at its inputs.
  static bool has_nothing_to_do(const RunOptions& options, const std::string& config,
                                Terminal& terminal);

  // Throws if the folder or its backup stands in the job's way, and changes nothing. Returns
  // whether opening the folder would delete an earlier run.
  static bool check(const RunOptions& options, const RunJob& job);

  RunFolder(RunOptions options, const RunJob& job, Terminal& terminal);

  const std::filesystem::path& path() const { return options_.path; }
  // The folder for files that are not finished. It is deleted at the end.
  std::filesystem::path work() const { return path() / "work"; }

  // Whether the run has ended. It may have from the start, if the folder came from the backup.
  // The functions below are only for a run that has not.
  bool is_done() const;

  // What the latest checkpoint saved, or null.
  const Json& state() const { return checkpoint_->state(); }

  // The files that `state` speaks of must have been synced, and be at rest until this returns.
  void checkpoint(Json state);

  // Writes report.json, with `results` in it, then the backup, and then DONE.
  void finish(Json results);

 private:
  using Clock = std::chrono::steady_clock;

  void prepare(const RunJob& job);
  void start_over();
  void renew_backup(const Backup::Action& fill) const;

  RunOptions options_;
  std::string kind_;
  std::string id_;
  Terminal& terminal_;
  std::optional<Backup> backup_;
  std::optional<PathLock> lock_;
  std::optional<Checkpoint> checkpoint_;
  Clock::time_point backed_up_ = Clock::now();
};

}  // namespace sparsefeed::offline
