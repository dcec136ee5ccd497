// The folder in which a long job keeps all that it makes. docs/tools.md has the layout.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "config/value.h"
#include "offline/backup.h"
#include "offline/json.h"
#include "offline/paths.h"
#include "offline/terminal.h"

namespace sparsefeed::offline {

// Holds the folder against other processes while it lives. Not thread-safe.
class RunFolder {
 public:
  static constexpr int kVersion = 2;
  // A resolved job has a line for each of its files.
  static constexpr size_t kLargestJob = size_t{256} << 20;

  enum class IfPresent : uint8_t { kRefuse, kStartOver, kContinue };

  struct Options {
    // `others` and the keys that `read` looks for.
    static config::Names with_keys(config::Names others);
    // The folder of JOB.toml is JOB, beside it.
    static Options read(const std::filesystem::path& job_file, const config::Table& job);

    std::string to_toml() const;

    std::filesystem::path path;
    std::optional<std::filesystem::path> backup;  // it gets a folder of the same name
    double backup_seconds = 1800;
    double checkpoint_seconds = 10;
    IfPresent if_present = IfPresent::kRefuse;
  };

  struct Job {
    std::string kind;  // "export"
    std::string config;
    std::string resolved_config;
    // All that the result depends on. A job is continued only with the same.
    std::map<std::string, std::string> settings;
    // Of what `checkpoint` is given. The work behind a checkpoint of another version is done again.
    int checkpoint_version = 1;
  };

  // Whether the job is to be continued from a run that release 1 began, or its file is the resolved
  // one of such a run.
  static bool is_of_release_1(const Options& options, const std::filesystem::path& job_file);

  // Whether the job is to be continued, and has ended. This takes no look at its inputs.
  static bool has_nothing_to_do(const Options& options, const std::string& config,
                                Terminal& terminal);

  // Throws if starting over or a backup would delete `input`.
  static void protect(const Options& options, const std::filesystem::path& input);

  // Throws if the folder or its backup stands in the job's way, and changes nothing. Returns
  // whether opening the folder would delete an earlier run.
  static bool check(const Options& options, const Job& job);

  RunFolder(Options options, const Job& job, Terminal& terminal);

  const std::filesystem::path& path() const { return options_.path; }
  // For files that are not finished. It is deleted at the end.
  std::filesystem::path work() const { return path() / "work"; }

  // It may be so from the start, if it came from the backup.
  bool is_done() const;

  // What the latest checkpoint saved, or null.
  const Json& state() const { return checkpoint_.at("state"); }

  // The files that `state` speaks of must have been synced, and be at rest until this returns.
  void checkpoint(Json state);

  // Writes report.json, with `results` in it, then the backup, and then DONE.
  void finish(Json results);

 private:
  using Clock = std::chrono::steady_clock;

  void prepare(const Job& job);
  void start_over();
  void renew_backup(const Backup::Action& fill) const;
  void load_checkpoint();
  double seconds() const;

  Options options_;
  std::string kind_;
  int checkpoint_version_;
  std::string id_;
  Terminal& terminal_;
  std::optional<Backup> backup_;
  std::optional<PathLock> lock_;
  Json checkpoint_;
  double earlier_seconds_ = 0;
  Clock::time_point began_ = Clock::now();
  Clock::time_point backed_up_ = began_;
};

}  // namespace sparsefeed::offline
