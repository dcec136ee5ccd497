#include <cstdio>

#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/service/daemon.h"

namespace sparsefeed::server {

void print_config(const Settings::Flags& flags) {
  const Setup setup(Settings::load(flags), Roots::Symlinks::kConfined);
  DiskCache cache(setup.settings.disk_cache);
  const remote::UrlStorage storage(setup.roots, cache, setup.urls);
  std::vector<std::string> warnings = setup.settings.warnings;
  // A dataset's missing files are only a warning: a server starts without them, as they may come
  // later.
  for (const auto& [name, dataset] : setup.settings.datasets) {
    try {
      for (const stream::Source& source : dataset.sources.list) storage.expand(source.patterns);
    } catch (const Error& error) {
      warnings.push_back(fmt::format("the dataset {}: {}", name, error.what()));
    }
  }
  fmt::print("{}", setup.settings.to_toml());
  std::fflush(stdout);
  for (const std::string& warning : warnings)
    fmt::print(stderr, "sparsefeed: warning: {}\n", one_line(warning));
}

}  // namespace sparsefeed::server
