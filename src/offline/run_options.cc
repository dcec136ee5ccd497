#include "offline/run_options.h"

#include "offline/paths.h"

namespace sparsefeed::offline {

namespace fs = std::filesystem;

config::Names RunOptions::with_keys(config::Names others) {
  others.insert(others.end(), {"backup", "backup_seconds", "checkpoint_seconds"});
  return others;
}

RunOptions RunOptions::read(const fs::path& job_file, const config::Table& job) {
  constexpr double kLongest = 1e9;
  RunOptions options{.path = job_file.parent_path() / job_file.stem()};
  if (const auto* value = job.find("backup_seconds"))
    options.backup_seconds = value->number(0, kLongest);
  if (const auto* value = job.find("checkpoint_seconds"))
    options.checkpoint_seconds = value->number(0, kLongest);
  if (const auto* value = job.find("backup")) {
    options.backup = value->path().lexically_normal();
    const fs::path copy = options.backup_copy()->path();
    if (lies_within(copy, options.path) || lies_within(options.path, copy))
      value->refuse("the copy would overlap the run folder itself; name another folder");
  }
  return options;
}

config::Value::Entries RunOptions::to_entries() const {
  config::Value::Entries entries;
  entries.add("checkpoint_seconds", checkpoint_seconds);
  if (backup) {
    entries.add("backup", fs::absolute(*backup).string());
    entries.add("backup_seconds", backup_seconds);
  }
  return entries;
}

std::optional<Backup> RunOptions::backup_copy() const {
  if (!backup) return std::nullopt;
  return Backup(*backup / path.filename());
}

void RunOptions::protect(const fs::path& input) const {
  const std::optional<Backup> copy = backup_copy();
  for (const fs::path& folder : {path, copy ? copy->path() : path}) {
    if (!lies_within(input, folder) && !lies_within(input.parent_path(), folder)) continue;
    fail(
        ErrorKind::kInvalidArgument,
        "{}: an input cannot be in {}, where the job writes; narrow the pattern, or rename the job",
        input.string(), folder.string());
  }
}

}  // namespace sparsefeed::offline
