#include "offline/run_folder.h"

#include "config/text_file.h"
#include "offline/output_file.h"
#include "offline/run_report.h"

namespace sparsefeed::offline {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLock = "lock";
constexpr const char* kDone = "DONE";
constexpr const char* kResolved = "config.resolved.toml";
constexpr const char* kCheckpoint = "checkpoint.json";

}  // namespace

bool RunFolder::has_nothing_to_do(const RunOptions& options, const std::string& config,
                                  Terminal& terminal) {
  if (options.if_present != IfPresent::kContinue || !is_taken(options.path / kDone)) return false;
  read_run_id(options.path);  // throws unless the folder is a run's
  remove_tree(options.path / "work");
  const fs::path given = options.path / "config.toml";
  if (is_taken(given) && config::read_text(given, kLargestJob) != config)
    terminal.warn("the job has changed since it was done; --force starts it over");
  return true;
}

bool RunFolder::is_of_release_1(const RunOptions& options, const fs::path& job_file) {
  if (job_file.filename() == kResolved && has_release_1_mark(job_file.parent_path())) return true;
  const std::optional<Backup> backup = options.backup_copy();
  const std::optional<fs::path> folder = is_taken(options.path) ? options.path
                                         : backup               ? backup->latest()
                                                                : std::nullopt;
  if (options.if_present != IfPresent::kContinue || !folder) return false;
  return began_in_release_1(*folder);
}

RunFolder::RunFolder(RunOptions options, const RunJob& job, Terminal& terminal)
    : options_(std::move(options)),
      kind_(job.kind),
      terminal_(terminal),
      backup_(options_.backup_copy()) {
  prepare(job);
  if (is_done()) return;
  publish_text(path() / "config.toml", job.config);
  publish_text(path() / kResolved, job.resolved_config);
  make_folder(work());
  checkpoint_.emplace(work() / kCheckpoint, job.checkpoint_version, terminal_);
}

bool RunFolder::check(const RunOptions& options, const RunJob& job) {
  const bool present = is_taken(options.path);
  const std::optional<Backup> backup = options.backup_copy();
  const std::optional<fs::path> copy = backup ? backup->latest() : std::nullopt;
  if (!present && !copy) return false;
  const fs::path& first = present ? options.path : *copy;
  const std::string id = read_run_id(first);
  if (copy) require_backup_of(id, *copy, options.path);
  if (options.if_present == IfPresent::kContinue) {
    require_same_job(first, job);
  } else if (!present) {
    fail(ErrorKind::kInvalidArgument,
         "{}: it exists, and may be all that is left of a run; --continue restores it, and to "
         "start over, delete it",
         first.string());
  } else if (options.if_present == IfPresent::kRefuse) {
    fail(ErrorKind::kInvalidArgument,
         "{}: it exists; --continue picks the job up, and --force starts it over", first.string());
  }
  return options.if_present == IfPresent::kStartOver;
}

void RunFolder::prepare(const RunJob& job) {
  check(options_, job);
  const bool present = is_taken(path());
  const std::optional<fs::path> copy = backup_ ? backup_->latest() : std::nullopt;
  if (options_.backup) make_folder(*options_.backup);
  if (!present) {
    publish_folder(path(), [&](const fs::path& fresh) {
      if (copy && options_.if_present == IfPresent::kContinue) {
        terminal_.warn(fmt::format("{} is missing, so it is restored from {}", path().string(),
                                   copy->string()));
        copy_tree(*copy / ".", fresh);
      } else {
        publish_mark(fresh, job, new_run_id(), path());
      }
    });
  }
  lock_.emplace(path() / kLock);
  id_ = read_run_id(path());
  if (options_.if_present == IfPresent::kStartOver) start_over();
  // The mark is written even if the job is the same, since the folder may have moved.
  if (present || copy) publish_mark(path(), job, id_, path());
}

// Deletes in an order that leaves, at every step, a marked folder that claims nothing it lacks.
void RunFolder::start_over() {
  if (backup_) backup_->remove([&](const fs::path& copy) { require_backup_of(id_, copy, path()); });
  remove_tree(work() / kCheckpoint);
  remove_tree(path() / kDone);
  for (const fs::path& entry : entries_of(path())) {
    if (entry.filename() != kMarkName && entry.filename() != kLock) remove_tree(entry);
  }
}

void RunFolder::renew_backup(const Backup::Action& fill) const {
  backup_->renew(fill, [&](const fs::path& copy) {
    require_backup_of(id_, copy, path());
    for (const fs::path& entry : entries_of(copy)) {
      const std::string name = entry.filename().string();
      const bool was_ours = name == kDone || (name.starts_with('.') && name.ends_with(".partial"));
      if (was_ours || is_taken(path() / name)) continue;
      fail(ErrorKind::kInvalidArgument,
           "{}: it is not in {}, so a new backup would delete it; move it away", entry.string(),
           path().string());
    }
  });
}

bool RunFolder::is_done() const { return is_taken(path() / kDone); }

void RunFolder::checkpoint(Json state) {
  checkpoint_->save(std::move(state));
  if (!backup_ ||
      Clock::now() - backed_up_ < std::chrono::duration<double>(options_.backup_seconds))
    return;
  try {
    renew_backup([&](const fs::path& fresh) { copy_tree(path() / ".", fresh); });
  } catch (const std::runtime_error& error) {
    terminal_.warn(fmt::format("the backup was not renewed: {}", error.what()));
  }
  backed_up_ = Clock::now();
}

void RunFolder::finish(Json results) {
  publish_text(path() / "report.json",
               report_text(std::move(results), kind_, checkpoint_->times()));
  if (backup_) {
    renew_backup([&](const fs::path& fresh) {
      for (const fs::path& entry : entries_of(path())) {
        if (entry != work()) copy_tree(entry, fresh / entry.filename());
      }
      publish_text(fresh / kDone, "");
    });
  }
  publish_text(path() / kDone, "");
  remove_tree(work());
}

}  // namespace sparsefeed::offline
