#include "offline/run_mark.h"

#include <array>
#include <random>

#include "config/toml_file.h"
#include "offline/json.h"
#include "offline/output_file.h"

namespace sparsefeed::offline {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFormat = "sparsefeed run";
constexpr int kVersion = 2;

Json mark_of(const RunJob& job) {
  return {{"format", kFormat},
          {"version", kVersion},
          {"kind", job.kind},
          {"program_version", SPARSEFEED_VERSION},
          {"settings", job.settings}};
}

Json require_ours(const fs::path& folder) {
  Json mark = read_json(folder / kMarkName);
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

// Version 1 differs only in an export's defaults, which become a setting.
Json migrated(Json mark, const fs::path& folder) {
  if (mark["version"] == 1 && mark["settings"].is_object()) {
    mark["version"] = kVersion;
    if (mark["kind"] == "export") mark["settings"]["defaults"] = config::toml_string("release 1");
  }
  if (mark["version"] != kVersion) {
    fail(ErrorKind::kMismatch,
         "{}: cannot continue: it is a run folder of version {}, and this program knows versions 1 "
         "to {}; upgrade it",
         folder.string(), mark["version"].dump(), kVersion);
  }
  return mark;
}

}  // namespace

std::string new_run_id() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

void publish_mark(const fs::path& folder, const RunJob& job, const std::string& id,
                  const fs::path& home) {
  Json mark = mark_of(job);
  mark.update({{"id", id}, {"folder", fs::weakly_canonical(fs::absolute(home)).string()}});
  publish_text(folder / kMarkName, to_text(mark));
}

bool has_release_1_mark(const fs::path& folder) {
  Json mark = read_json(folder / kMarkName);
  return mark.is_object() && mark["version"] == 1;
}

std::string read_run_id(const fs::path& folder) { return text_at(require_ours(folder), "id"); }

bool began_in_release_1(const fs::path& folder) {
  return migrated(require_ours(folder), folder)["settings"].contains("defaults");
}

void require_same_job(const fs::path& folder, const RunJob& job) {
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

void require_backup_of(const std::string& id, const fs::path& copy, const fs::path& folder) {
  const Json mark = require_ours(copy);
  const fs::path home = text_at(mark, "folder");
  // A folder that was copied or restored has the id of one that may still be there.
  std::error_code error;
  const bool has_other_owner = fs::is_regular_file(home / kMarkName, error) &&
                               !fs::equivalent(home, folder, error) &&
                               text_at(read_json(home / kMarkName), "id") == text_at(mark, "id");
  if (text_at(mark, "id") == id && !has_other_owner) return;
  fail(ErrorKind::kInvalidArgument,
       "{}: it is the backup of another run, made in {}, so it is left alone; move it, or name "
       "another backup folder",
       copy.string(), home.string());
}

}  // namespace sparsefeed::offline
