#include "offline/run_folder.h"

#include <sys/utsname.h>
#include <xxhash.h>

#include <ctime>
#include <random>

#include "base/cpu.h"
#include "base/resources.h"
#include "offline/output_file.h"

namespace sparsefeed::offline {
namespace {

namespace fs = std::filesystem;

constexpr int kReportVersion = 1;
constexpr const char* kMark = "run.json";
constexpr const char* kFormat = "sparsefeed run";
constexpr const char* kLock = "lock";
constexpr const char* kDone = "DONE";
constexpr const char* kResolved = "config.resolved.toml";
constexpr const char* kCheckpoint = "checkpoint.json";

// Not an object if it is missing or is no JSON.
Json read_json(const fs::path& file) {
  if (!fs::is_regular_file(file)) return nullptr;
  return Json::parse(config::read_text(file), nullptr, false);
}

Json mark_of(const RunFolder::Job& job) {
  return {{"format", kFormat},
          {"version", RunFolder::kVersion},
          {"kind", job.kind},
          {"program_version", SPARSEFEED_VERSION},
          {"settings", job.settings}};
}

Json require_ours(const fs::path& folder) {
  Json mark = read_json(folder / kMark);
  if (!mark.is_object() || mark["format"] != kFormat) {
    fail(ErrorKind::kInvalidArgument,
         "{}: it exists and sparsefeed did not make it, so it is left alone; move it, or rename "
         "the job",
         folder.string());
  }
  return mark;
}

std::string text_at(const Json& mark, const char* key) {
  return mark.contains(key) && mark[key].is_string() ? mark[key].get<std::string>() : "";
}

std::string new_id() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

// The id tells a run's backup from that of another with the same name.
void publish_mark(const fs::path& folder, const RunFolder::Job& job, const std::string& id,
                  const fs::path& home) {
  Json mark = mark_of(job);
  mark.update({{"id", id}, {"folder", fs::weakly_canonical(fs::absolute(home)).string()}});
  publish_text(folder / kMark, to_text(mark));
}

void require_backup_of(const std::string& id, const fs::path& copy, const fs::path& folder) {
  const Json mark = require_ours(copy);
  const fs::path home = text_at(mark, "folder");
  // A folder that was copied or restored has the id of one that may still be there.
  std::error_code error;
  const bool has_other_owner = fs::is_regular_file(home / kMark, error) &&
                               !fs::equivalent(home, folder, error) &&
                               text_at(read_json(home / kMark), "id") == text_at(mark, "id");
  if (text_at(mark, "id") == id && !has_other_owner) return;
  fail(ErrorKind::kInvalidArgument,
       "{}: it is the backup of another run, made in {}, so it is left alone; move it, or name "
       "another backup folder",
       copy.string(), home.string());
}

// Version 1 differs only in an export's defaults, which become a setting.
Json migrated(Json mark, const fs::path& folder) {
  if (mark["version"] == 1 && mark["settings"].is_object()) {
    mark["version"] = RunFolder::kVersion;
    if (mark["kind"] == "export") mark["settings"]["defaults"] = config::toml_string("release 1");
  }
  if (mark["version"] != RunFolder::kVersion) {
    fail(ErrorKind::kMismatch,
         "{}: cannot continue: it is a run folder of version {}, and this program knows versions 1 "
         "to {}; upgrade it",
         folder.string(), mark["version"].dump(), RunFolder::kVersion);
  }
  return mark;
}

void require_same_job(const fs::path& folder, const RunFolder::Job& job) {
  const auto flat = [](Json mark) {
    Json settings = mark["settings"];
    for (const char* key : {"settings", "id", "folder", "program_version"}) mark.erase(key);
    return std::array{std::move(mark), settings.is_object() ? settings : Json::object()};
  };
  auto then = flat(migrated(require_ours(folder), folder));
  auto now = flat(mark_of(job));
  for (size_t i = 0; i < now.size(); ++i) {
    Json either = now[i];
    either.update(then[i]);
    for (const auto& item : either.items()) {
      const auto text = [&](Json& table) {
        const Json& value = table[item.key()];
        return value.is_null()     ? "not set"
               : value.is_string() ? value.get<std::string>()
                                   : value.dump();
      };
      if (text(then[i]) == text(now[i])) continue;
      fail(ErrorKind::kMismatch,
           "{}: cannot continue: {} was {} and is now {}; put it back, or start over with --force",
           folder.string(), item.key(), text(then[i]), text(now[i]));
    }
  }
}

std::optional<Backup> backup_of(const RunFolder::Options& options) {
  if (!options.backup) return std::nullopt;
  return Backup(*options.backup / options.path.filename());
}

std::string checksum(const Json& value) {
  const std::string text = to_text(value);
  return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0));
}

std::string time_now() {
  const std::time_t now = std::time(nullptr);
  std::tm fields{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &fields));
  return text.data();
}

Json machine() {
  utsname names{};
  ::uname(&names);
  return {{"host", std::string(names.nodename)},
          {"system", fmt::format("{} {} {}", names.sysname, names.release, names.machine)},
          {"cpu_level", to_string(cpu_level())},
          {"cpus", usable_cpus()},
          {"memory_bytes", usable_memory()}};
}

}  // namespace

config::Names RunFolder::Options::with_keys(config::Names others) {
  others.insert(others.end(), {"backup", "backup_seconds", "checkpoint_seconds"});
  return others;
}

RunFolder::Options RunFolder::Options::read(const fs::path& job_file, const config::Table& job) {
  constexpr double kLongest = 1e9;
  Options options{.path = job_file.parent_path() / job_file.stem()};
  if (const auto* value = job.find("backup_seconds"))
    options.backup_seconds = value->number(0, kLongest);
  if (const auto* value = job.find("checkpoint_seconds"))
    options.checkpoint_seconds = value->number(0, kLongest);
  if (const auto* value = job.find("backup")) {
    options.backup = value->path().lexically_normal();
    const fs::path copy = backup_of(options)->path();
    if (lies_within(copy, options.path) || lies_within(options.path, copy))
      value->refuse("the copy would overlap the run folder itself; name another folder");
  }
  return options;
}

std::string RunFolder::Options::to_toml() const {
  std::string text = fmt::format("checkpoint_seconds = {}\n", checkpoint_seconds);
  if (!backup) return text;
  return text + fmt::format("backup = {}\nbackup_seconds = {}\n",
                            config::toml_string(fs::absolute(*backup).string()), backup_seconds);
}

bool RunFolder::has_nothing_to_do(const Options& options, const std::string& config,
                                  Terminal& terminal) {
  if (options.if_present != IfPresent::kContinue || !is_taken(options.path / kDone)) return false;
  require_ours(options.path);
  remove_tree(options.path / "work");
  const fs::path given = options.path / "config.toml";
  if (is_taken(given) && config::read_text(given, kLargestJob) != config)
    terminal.warn("the job has changed since it was done; --force starts it over");
  return true;
}

bool RunFolder::is_of_release_1(const Options& options, const fs::path& job_file) {
  if (job_file.filename() == kResolved) {
    Json mark = read_json(job_file.parent_path() / kMark);
    if (mark.is_object() && mark["version"] == 1) return true;
  }
  const std::optional<Backup> backup = backup_of(options);
  const std::optional<fs::path> folder = is_taken(options.path) ? options.path
                                         : backup               ? backup->latest()
                                                                : std::nullopt;
  if (options.if_present != IfPresent::kContinue || !folder) return false;
  return migrated(require_ours(*folder), *folder)["settings"].contains("defaults");
}

void RunFolder::protect(const Options& options, const fs::path& input) {
  const std::optional<Backup> backup = backup_of(options);
  for (const fs::path& folder : {options.path, backup ? backup->path() : options.path}) {
    if (!lies_within(input, folder) && !lies_within(input.parent_path(), folder)) continue;
    fail(
        ErrorKind::kInvalidArgument,
        "{}: an input cannot be in {}, where the job writes; narrow the pattern, or rename the job",
        input.string(), folder.string());
  }
}

RunFolder::RunFolder(Options options, const Job& job, Terminal& terminal)
    : options_(std::move(options)),
      kind_(job.kind),
      checkpoint_version_(job.checkpoint_version),
      terminal_(terminal),
      backup_(backup_of(options_)) {
  prepare(job);
  if (is_done()) return;
  publish_text(path() / "config.toml", job.config);
  publish_text(path() / kResolved, job.resolved_config);
  make_folder(work());
  load_checkpoint();
}

bool RunFolder::check(const Options& options, const Job& job) {
  const bool present = is_taken(options.path);
  const std::optional<Backup> backup = backup_of(options);
  const std::optional<fs::path> copy = backup ? backup->latest() : std::nullopt;
  if (!present && !copy) return false;
  const fs::path& first = present ? options.path : *copy;
  const std::string id = text_at(require_ours(first), "id");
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

void RunFolder::prepare(const Job& job) {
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
        publish_mark(fresh, job, new_id(), path());
      }
    });
  }
  lock_.emplace(path() / kLock);
  id_ = text_at(require_ours(path()), "id");
  if (options_.if_present == IfPresent::kStartOver) start_over();
  // Also if the job is the same, for the folder may have moved.
  if (present || copy) publish_mark(path(), job, id_, path());
}

// In an order that leaves, at every step, a folder that is ours and that claims nothing it lacks.
void RunFolder::start_over() {
  if (backup_) backup_->remove([&](const fs::path& copy) { require_backup_of(id_, copy, path()); });
  remove_tree(work() / kCheckpoint);
  remove_tree(path() / kDone);
  for (const fs::path& entry : entries_of(path())) {
    if (entry.filename() != kMark && entry.filename() != kLock) remove_tree(entry);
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

void RunFolder::load_checkpoint() {
  checkpoint_ = {{"started", time_now()}, {"seconds", 0}, {"sittings", 0}, {"state", nullptr}};
  if (const fs::path file = work() / kCheckpoint; is_taken(file)) {
    Json saved = read_json(file);
    // Release 1 wrote no version.
    if (saved.is_object() && saved.value("version", Json(1)) != checkpoint_version_) {
      terminal_.warn(file.string() + ": it is of another version, so its work is done again");
      remove_tree(file);
    } else if (!saved.is_object() || saved["checksum"] != checksum(saved["contents"])) {
      fail(ErrorKind::kDamaged, "{}: it is damaged; start over with --force", file.string());
    } else {
      checkpoint_ = saved["contents"];
    }
  }
  earlier_seconds_ = checkpoint_["seconds"];
  checkpoint_["sittings"] = checkpoint_["sittings"].get<int>() + 1;
}

bool RunFolder::is_done() const { return is_taken(path() / kDone); }

double RunFolder::seconds() const {
  return earlier_seconds_ + std::chrono::duration<double>(Clock::now() - began_).count();
}

void RunFolder::checkpoint(Json state) {
  checkpoint_["state"] = std::move(state);
  checkpoint_["seconds"] = seconds();
  publish_text(work() / kCheckpoint, to_text({{"version", checkpoint_version_},
                                              {"contents", checkpoint_},
                                              {"checksum", checksum(checkpoint_)}}));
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
  results.update({{"version", kReportVersion},
                  {"kind", kind_},
                  {"program", {{"name", "sparsefeed"}, {"version", SPARSEFEED_VERSION}}},
                  {"machine", machine()},
                  {"time",
                   {{"started", checkpoint_["started"]},
                    {"finished", time_now()},
                    {"seconds", seconds()},
                    {"sittings", checkpoint_["sittings"]}}}});
  publish_text(path() / "report.json", to_text(results));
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
