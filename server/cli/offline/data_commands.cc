// From the flags of inspect, dump, validate and export to the library's terms.

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "base/resources.h"
#include "config/filter.h"
#include "offline/dump.h"
#include "offline/export/export.h"
#include "offline/inspect.h"
#include "offline/validate.h"
#include "server/cli/offline/commands.h"
#include "server/cli/own_storage.h"

namespace sparsefeed::server {
namespace {

using config::Value;

struct Process {
  explicit Process(const ReadingOptions& options)
      : workers(options.workers > 0 ? options.workers : usable_cpus()), cache_flags(options.cache) {
    options.interpretation.validate();
#ifdef M_MMAP_THRESHOLD
    // Left to itself, glibc keeps freed blocks and batches in each thread's heap, and memory
    // creeps.
    ::mallopt(M_MMAP_THRESHOLD, 1 << 20);  // NOLINT(concurrency-mt-unsafe): the workers are idle
#endif
    // A limit on file sizes should be an error, as a full disk is.
    std::signal(SIGXFSZ, SIG_IGN);
    // Each worker may have sixteen small files open.
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
      files.rlim_cur = files.rlim_max;
      ::setrlimit(RLIMIT_NOFILE, &files);
    }
  }

  const Storage& url_storage() {
    if (!storage) storage.emplace(Settings::load_disk_cache(cache_flags), false);
    return storage->files;
  }

  std::optional<OwnStorage> storage;
  offline::Workers workers;
  Settings::Flags cache_flags;
  offline::Terminal terminal;
  offline::Session session{workers, terminal, std::bind_front(&Process::url_storage, this)};
};

std::optional<filter::Settings> filter_of(const SelectionOptions& options) {
  const chess::Convention convention =
      config::read_convention({Value::Untyped{options.convention}, {"--convention"}});
  if (options.filter.empty()) return std::nullopt;
  Value::Entries entries;
  for (const std::string& setting : options.filter) {
    if (setting == "default") continue;
    const size_t sign = setting.find('=');
    const std::string name = setting.substr(0, sign);
    if (sign == std::string::npos || std::ranges::count(entries.keys, name) > 0) {
      fail(ErrorKind::kInvalidArgument, "--filter: {}: give default, or each NAME=VALUE once",
           quote(setting));
    }
    entries.keys.push_back(name);
    entries.values.emplace_back(Value::Untyped{setting.substr(sign + 1)},
                                Value::Origin{"--filter", name});
  }
  return config::read_filter({std::move(entries), {"--filter"}}, convention);
}

filter::OwnRules own_rules_of(const SelectionOptions& options) {
  return {options.keep ? filter::parse_keep(*options.keep) : nullptr};
}

}  // namespace

void inspect(const InspectOptions& options) {
  Process process(options);
  offline::inspect({.patterns = options.files,
                    .interpretation = options.interpretation,
                    .filter = filter_of(options),
                    .own = own_rules_of(options),
                    .seed = static_cast<uint64_t>(options.seed),
                    .stop_at_damage = options.on_damage == "error",
                    .as_json = options.json},
                   process.session);
}

void dump(const DumpOptions& options) {
  Process process({.interpretation = options.interpretation, .cache = options.cache, .workers = 1});
  offline::dump({.file = options.file,
                 .interpretation = options.interpretation,
                 .filter = filter_of(options),
                 .own = own_rules_of(options),
                 .seed = static_cast<uint64_t>(options.seed),
                 .stop_at_damage = options.on_damage == "error",
                 .origins = options.origins},
                process.session);
}

bool validate(const ReadingOptions& options) {
  Process process(options);
  return offline::validate(options.files, options.interpretation, process.session) == 0;
}

void export_positions(const ExportOptions& options) {
  Process process(options);
  if (options.output.empty()) {
    offline::export_job(options.files[0], {options.force, options.pick_up}, process.session);
    return;
  }
  offline::export_file({.sources = {{{options.files}, options.interpretation}},
                        .target = options.to.empty() ? &offline::format_for(options.output)
                                                     : &offline::writable_format(options.to),
                        .filter = filter_of(options),
                        .own = own_rules_of(options),
                        .positions = options.positions,
                        .seed = static_cast<uint64_t>(options.seed),
                        .shuffle = options.shuffle,
                        .stop_at_damage = options.on_damage == "error"},
                       options.output, options.force, process.session);
}

}  // namespace sparsefeed::server
