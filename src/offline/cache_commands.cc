#include "offline/cache_commands.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <ranges>

#include "base/size_text.h"
#include "base/url_text.h"
#include "positions/preparation.h"

namespace sparsefeed::offline {
namespace {

using Items = std::vector<CacheFolder::Item>;

std::string total_text(const Items& items) {
  return fmt::format("{}, {}", count_text(items.size(), "file"), size_text(bytes_of(items)));
}

void print_summary(DiskCache& cache, const Items& items, Terminal& terminal) {
  terminal.print(fmt::format(
      "{}: {}\n", cache.path().parent_path().string(),
      items.empty() ? "empty" : total_text(items) + " of at most " + size_text(cache.capacity())));
}

}  // namespace

void list_cache(DiskCache& cache, Terminal& terminal) {
  const Items items = cache.list();
  for (const CacheFolder::Item& item : items | std::views::reverse) {
    const std::time_t seconds = item.last_used_ns / 1'000'000'000;
    std::tm last_used{};
    ::localtime_r(&seconds, &last_used);
    const std::string use = item.in_use ? "in use" : fmt::format("{:%F %R}", last_used);
    terminal.print(fmt::format("{:>10}  {:<16}  {}\n", size_text(item.bytes), use, item.name));
  }
  print_summary(cache, items, terminal);
}

void fill_cache(DiskCache& cache, std::span<const std::string> patterns,
                const formats::Interpretation& interpretation, const Session& session) {
  std::vector<PositionFile> files;
  std::vector<FileLocation> tiles;  // held, so that later files do not evict them
  const Kinds kinds =
      std::ranges::any_of(patterns, is_url) ? Kinds::kPositionsAndClusters : Kinds::kPositions;
  for (FileLocation& location : expand({patterns.begin(), patterns.end()}, kinds, session)) {
    if (kinds != Kinds::kPositions && is_hdf5(location)) {
      tiles.push_back(std::move(location));
      continue;
    }
    files.push_back(PositionFile::examine_local(location, interpretation));
    // An entry is named after the real file, which is how a daemon finds it.
    if (!location.fetched) files.back().location.path = std::filesystem::canonical(location.path);
  }
  positions::Preparation::require_room(files, cache);
  Unpacking::Room room{.disk = cache, .memory_bytes = 0, .window_bytes = UINT64_MAX};
  for (PositionFile& file : files) {
    if (!positions::Preparation::is_needed(file)) continue;
    positions::Preparation preparation(file, room);
    run_to_end(preparation, [&] { session.terminal.follow(preparation.progress()); });
  }
  cache.flush();
  print_summary(cache, cache.list(), session.terminal);
}

void clear_cache(DiskCache& cache, Terminal& terminal) {
  cache.clear();
  const Items left = cache.list();
  if (!left.empty()) terminal.warn("running streams keep " + total_text(left));
  print_summary(cache, left, terminal);
}

}  // namespace sparsefeed::offline
