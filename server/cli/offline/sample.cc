#include <utility>  // Asio 1.74 needs it and does not include it

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cerrno>
#include <fstream>
#include <functional>

#include "base/error.h"
#include "base/random.h"
#include "base/resources.h"
#include "chess/self_play.h"
#include "clusters/layouts/writer.h"
#include "clusters/operations/synthetic.h"
#include "formats/binpack/writer.h"
#include "offline/paths.h"
#include "server/cli/offline/commands.h"

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kGamesAtOnce = 1024;

std::vector<std::vector<chess::Entry>> play_games(uint64_t seed, uint64_t first, uint64_t end) {
  std::vector<std::vector<chess::Entry>> games(end - first);
  boost::asio::thread_pool pool(usable_cpus());
  for (uint64_t game = first; game < end; ++game) {
    boost::asio::post(pool,
                      [&, game] { games[game - first] = chess::play_game(make_key(seed, game)); });
  }
  pool.join();
  return games;
}

// Returns the number of positions.
uint64_t write_games(const fs::path& path, uint64_t seed, uint64_t first, uint64_t end) {
  std::ofstream out(path, std::ios::binary);
  const auto check = [&] {
    if (!out) fail_errno(errno, path.string(), "cannot write");
  };
  check();
  formats::binpack::Writer writer([&](std::span<const uint8_t> chunk) {
    out.write(reinterpret_cast<const char*>(chunk.data()),
              static_cast<std::streamsize>(chunk.size()));
    check();
  });
  uint64_t positions = 0;
  for (uint64_t next = first; next < end; next += kGamesAtOnce) {
    for (const auto& game : play_games(seed, next, std::min(next + kGamesAtOnce, end))) {
      for (const chess::Entry& entry : game) writer.add(entry);
      positions += game.size();
    }
  }
  writer.finish();
  out.close();
  check();
  return positions;
}

// Writes a tile with 33 points in a segment and 5 segments in a node of level 2, as is usual.
std::string write_tile(const fs::path& path, size_t points, uint64_t seed) {
  const size_t segments = points * 3 / 100;
  clusters::write_file(path, clusters::synthetic_tile(
                                 {.node_counts = {points, segments, segments / 5}, .seed = seed}));
  return fmt::format("{} points, {} segments", points, segments);
}

struct SampleFile {
  fs::path path;
  std::function<std::string(const fs::path&)> write;  // returns what it wrote, in words
};

std::vector<SampleFile> files_of(const SampleOptions& options) {
  std::vector<SampleFile> all;
  const uint64_t files = std::min(options.files, options.games);
  for (uint64_t file = 0; file < files; ++file) {
    const uint64_t first = options.games * file / files;
    const uint64_t end = options.games * (file + 1) / files;
    all.push_back({options.folder / fmt::format("games-{}.binpack", file),
                   [&options, first, end](const fs::path& path) {
                     return fmt::format("{} games, {} positions", end - first,
                                        write_games(path, options.seed, first, end));
                   }});
  }
  for (uint32_t tile = 0; tile < options.tiles; ++tile) {
    all.push_back(
        {options.folder / fmt::format("tile-{}.h5", tile), [&options, tile](const fs::path& path) {
           return write_tile(path, options.tile_points, make_key(options.seed, tile));
         }});
  }
  return all;
}

bool have_same_bytes(const fs::path& first, const fs::path& second) {
  if (!fs::is_regular_file(second) || fs::file_size(first) != fs::file_size(second)) return false;
  std::ifstream one(first, std::ios::binary);
  std::ifstream other(second, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(one), Bytes(), Bytes(other), Bytes());
}

}  // namespace

void sample(const SampleOptions& options) {
  offline::make_folder(options.folder);
  std::vector<SampleFile> files = files_of(options);
  // Names that are taken come first, so that a refusal leaves the folder as it was.
  std::ranges::stable_partition(files, offline::is_taken, &SampleFile::path);
  for (const auto& [path, write] : files) {
    // A stream must never find half a file.
    const fs::path partial = offline::hidden_beside(path, "partial");
    const offline::FileRemover remover(partial);
    const std::string contents = write(partial);
    if (options.force || !offline::is_taken(path)) {
      fs::rename(partial, path);
    } else if (!have_same_bytes(partial, path)) {
      fail(ErrorKind::kInvalidArgument,
           "{}: it exists, and is not this sample; name another folder, or replace it with --force",
           path.string());
    }
    fmt::print("{}: {}\n", path.string(), contents);
  }
}

}  // namespace sparsefeed::server
