#include <csignal>

#include "offline/cache_commands.h"
#include "server/cli/commands.h"
#include "server/cli/own_storage.h"

namespace sparsefeed::server {

void cache(const CacheOptions& options) {
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes should be an error, as a full disk is
  OwnStorage storage(Settings::load_disk_cache(options.flags), true);
  DiskCache& disk = storage.cache;
  offline::Workers workers(1);
  offline::Terminal terminal;
  switch (options.action) {
    case CacheOptions::Action::kList:
      return list_cache(disk, terminal);
    case CacheOptions::Action::kFill:
      return offline::fill_cache(
          disk, options.files, {.format = options.format},
          {workers, terminal, [&]() -> const Storage& { return storage.files; }});
    case CacheOptions::Action::kClear:
      return clear_cache(disk, terminal);
  }
}

}  // namespace sparsefeed::server
