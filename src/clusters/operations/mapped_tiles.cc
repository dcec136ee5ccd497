#include "clusters/operations/mapped_tiles.h"

#include <sys/stat.h>

#include <list>
#include <map>
#include <mutex>
#include <variant>

#include "base/listed_chain.h"
#include "clusters/layouts/lazy_nag.h"
#include "clusters/operations/tile.h"
#include "storage/mapped_file.h"

namespace sparsefeed::clusters {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Each takes two of the 65,530 mappings that a process may have.
constexpr size_t kMostTiles = 4096;
constexpr uint64_t kBytesPerArray = 512;

struct MappedTile {
  std::shared_ptr<const MappedFile> file;
  Tile tile;
  uint64_t bytes = 0;
};

// Unlike the time of modification, the time of the last change cannot be set back.
struct Version {
  explicit Version(const DiskFile& file) : stamp(file.stamp()) {
    const IoWatch::Scope watched(file.name());
    struct stat status{};
    if (::fstat(file.descriptor(), &status) != 0) fail_errno(errno, file.name(), "cannot stat");
    device = status.st_dev;
    changed = std::chrono::seconds(status.st_ctim.tv_sec) +
              std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  }

  bool operator==(const Version&) const = default;

  // Until the filesystem's clock has moved on, a further write would leave the version as it is.
  bool is_settled() const {
    const std::chrono::nanoseconds tick = changed % 1s == 0ns ? 2s : 50ms;
    return std::chrono::system_clock::now().time_since_epoch() > changed + tick;
  }

  DiskFile::Stamp stamp;
  dev_t device = 0;
  std::chrono::nanoseconds changed{};
};

}  // namespace

// Thread-safe. Whatever it drops is unmapped after the lock is released.
class MappedTiles::Kept {
 public:
  explicit Kept(uint64_t most_bytes) : most_bytes_(most_bytes) {}

  std::optional<MappedTile> find(const std::string& key, const Version& version) {
    Entries dropped;
    const std::lock_guard lock(mutex_);
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return std::nullopt;
    const Entries::iterator entry = found->second;
    if (entry->version != version || entry->mapped.file->is_broken()) {
      drop(entry, dropped);
      return std::nullopt;
    }
    entry->used = Clock::now();
    entries_.splice(entries_.end(), entries_, entry);
    return entry->mapped;
  }

  void keep(const std::string& key, const Version& version, MappedTile mapped) {
    mapped.bytes += key.size();
    Entries dropped;
    const std::lock_guard lock(mutex_);
    if (mapped.bytes > most_bytes_ || by_key_.contains(key)) return;
    bytes_ += mapped.bytes;
    entries_.push_back({key, version, std::move(mapped), Clock::now()});
    by_key_.emplace(entries_.back().key, std::prev(entries_.end()));
    trim(Clock::time_point::min(), dropped);
  }

  size_t release(Clock::time_point unused_since) {
    Entries dropped;
    const std::lock_guard lock(mutex_);
    trim(unused_since, dropped);
    return entries_.size();
  }

 private:
  struct Entry {
    std::string key;
    Version version;
    MappedTile mapped;
    Clock::time_point used;
  };
  using Entries = std::list<Entry>;

  void trim(Clock::time_point unused_since, Entries& dropped) {
    while (!entries_.empty() && (bytes_ > most_bytes_ || entries_.size() > kMostTiles ||
                                 entries_.front().used <= unused_since)) {
      drop(entries_.begin(), dropped);
    }
  }

  void drop(Entries::iterator entry, Entries& dropped) {
    bytes_ -= entry->mapped.bytes;
    by_key_.erase(entry->key);
    dropped.splice(dropped.end(), entries_, entry);
  }

  const uint64_t most_bytes_;
  std::mutex mutex_;  // guards the rest
  Entries entries_;   // least recently used first
  std::map<std::string_view, Entries::iterator> by_key_;
  uint64_t bytes_ = 0;
};

namespace {

using Kept = MappedTiles::Kept;
using TilePaths = Dispatcher<std::monostate, std::monostate(Kept&, const FileLocation&,
                                                            const LoadOptions&, const TileUse&)>;

// None if any of its datasets needs libhdf5.
std::optional<MappedTile> map_tile(const Tile& opened, const DiskFile& disk) {
  const std::shared_ptr<const MappedFile> file = MappedFile::map(disk);
  if (!file) return std::nullopt;
  const auto source = std::make_shared<LazyNag>(opened.source());
  uint64_t bytes = file->overhead();
  bool is_whole = true;
  source->for_each_array([&](LazyArray& array) {
    bytes += kBytesPerArray + array.place().size() + (array.is_in_memory() ? array.byte_size() : 0);
    const std::optional<LazyArray> mapped = array.mapped(file);
    is_whole = is_whole && mapped;
    if (mapped) array = *mapped;
  });
  if (!is_whole) return std::nullopt;
  for (const LazyLevel& level : source->levels) {
    if (level.edges) bytes += sizeof(Node) * level.node_count;  // its edge_starts, to come
  }
  return MappedTile{file, Tile(source), bytes};
}

TilePaths::Outcome use_mapped(const TilePaths::Next& /*next*/, Kept& kept,
                              const FileLocation& location, const LoadOptions& options,
                              const TileUse& use) {
  const DiskFile disk(location);
  const Version version(disk);
  // The name is in its messages.
  const std::string key =
      fmt::format("{1}{0}{2}{0}{3}", '\0', location.name, location.path.string(), options.key());
  std::optional<MappedTile> mapped = kept.find(key, version);
  if (!mapped) {
    if (!MappedFile::suits(disk)) return Declined{location.name + " is not on a local filesystem"};
    const bool is_settled = version.is_settled();  // before anything is read
    const Tile opened = Tile::open(location, options);
    mapped = map_tile(opened, disk);
    if (!mapped) {
      use(opened);  // declining would have it opened again
      return std::monostate{};
    }
    if (is_settled) kept.keep(key, version, *mapped);
  }
  try {
    use(mapped->tile);
  } catch (const Error& error) {
    // A fault does not say what went wrong. pread will, and tries again first.
    if (mapped->file->is_broken()) return Declined{error.what()};
    throw;
  }
  return std::monostate{};
}

TilePaths::Outcome use_opened(const TilePaths::Next& /*next*/, Kept& /*kept*/,
                              const FileLocation& location, const LoadOptions& options,
                              const TileUse& use) {
  use(Tile::open(location, options));
  return std::monostate{};
}

TilePaths& tile_paths() {
  const auto any = [](std::monostate) { return true; };
  static TilePaths paths(
      "select from a tile", ErrorKind::kIo,
      {{"tile-mapped", 1, any, use_mapped}, {"tile-opened", 0, any, use_opened}});
  return paths;
}

const ListedChain kListed("tiles", tile_paths);

}  // namespace

MappedTiles::MappedTiles(uint64_t most_bytes) : kept_(std::make_unique<Kept>(most_bytes)) {}

MappedTiles::~MappedTiles() = default;

void MappedTiles::use(const FileLocation& file, const LoadOptions& options, const TileUse& use) {
  tile_paths()({}, *kept_, file, options, use);
}

size_t MappedTiles::release(Clock::time_point unused_since) { return kept_->release(unused_since); }

}  // namespace sparsefeed::clusters
