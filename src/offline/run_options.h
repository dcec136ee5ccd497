#pragma once

#include <filesystem>
#include <optional>

#include "config/value.h"
#include "offline/backup.h"

namespace sparsefeed::offline {

// What to do if the run folder exists.
enum class IfPresent : uint8_t { kRefuse, kStartOver, kContinue };

// Where a run keeps its work, and how often it saves it. None of this changes the run's result.
struct RunOptions {
  // `others` and the keys that `read` looks for.
  static config::Names with_keys(config::Names others);
  // The folder of JOB.toml is JOB, beside it.
  static RunOptions read(const std::filesystem::path& job_file, const config::Table& job);

  // The keys from which `read` would read these options.
  config::Value::Entries to_entries() const;

  // The run folder's copy in the folder `backup`, if that is set.
  std::optional<Backup> backup_copy() const;

  // Throws if starting over or a backup would delete `input`.
  void protect(const std::filesystem::path& input) const;

  std::filesystem::path path;
  std::optional<std::filesystem::path> backup;  // the copy in it has the name of `path`
  double backup_seconds = 1800;
  double checkpoint_seconds = 10;
  IfPresent if_present = IfPresent::kRefuse;
};

}  // namespace sparsefeed::offline
