#include "remote/cached_copy.h"

#include <xxhash.h>

#include <thread>
#include <vector>

namespace sparsefeed::remote {
namespace {

// An entry of ends has the file's head, its tail, and the name of its unpacked entry. Telling a
// format reads about 1 MiB.
constexpr uint64_t kHeadBytes = 8 << 20;
constexpr uint64_t kTailBytes = kIdentifyingBytes;
constexpr uint64_t kLeastWorthShedding = 2 * kHeadBytes;

class EndsFile final : public StoredFile {
 public:
  EndsFile(std::unique_ptr<File> ends, const Stamp& stamp)
      : ends_(std::move(ends)), stamp_(stamp) {}

  const std::string& name() const override { return ends_->name(); }
  const Stamp& stamp() const override { return stamp_; }

  void read(uint64_t offset, std::span<uint8_t> out) const override {
    const uint64_t tail = size() - kTailBytes;
    if (offset + out.size() <= kHeadBytes) return ends_->read(offset, out);
    if (offset >= tail) return ends_->read(offset - tail + kHeadBytes, out);
    // Another stream has unpacked it meanwhile, which the next opening finds.
    fail(ErrorKind::kUnavailable, "{}: its packed copy has just left the disk cache", name());
  }

 private:
  std::unique_ptr<File> ends_;
  Stamp stamp_;
};

}  // namespace

// On the Hub a file keeps its id from commit to commit, and so its copy.
std::string CachedCopy::name_for(const RemoteFile& file, const std::string& endpoint) {
  constexpr uint64_t kLeastLarge = 256 << 20;
  Url place = file.url;
  place.revision.clear();
  return DiskCache::name_for(
      place.parts.empty() ? place.host : place.parts.back(),
      fmt::format("{}\n{}{}\n{}\n{}", endpoint, place.text(), place.query, file.size, file.version),
      file.size < kLeastLarge ? CacheFolder::kSmallFetched : CacheFolder::kFetched);
}

// The version stands in for the time of change, as one that is long past.
CachedCopy::CachedCopy(DiskCache& cache, std::string name, uint64_t size, bool ends_suffice)
    : cache_(cache),
      name_(std::move(name)),
      stamp_{.size = size,
             .modified_ns = static_cast<int64_t>(XXH64(name_.data(), name_.size(), 0) >> 8)},
      ends_suffice_(ends_suffice && size >= kLeastWorthShedding) {}

std::string CachedCopy::ends_name() const { return name_.substr(0, name_.rfind('.')) + ".ends"; }

// The whole is looked for first, since another process removes it only after writing the ends.
bool CachedCopy::find() {
  Entry whole = cache_.find(name_);
  if (ends_suffice_ && find_ends()) return true;
  if (!whole || whole->size() != stamp_.size) return false;
  hold(std::move(whole));
  return true;
}

bool CachedCopy::find_ends() {
  constexpr uint64_t kEndsBytes = kHeadBytes + kTailBytes;
  Entry ends = cache_.find(ends_name());
  if (!ends || ends->size() <= kEndsBytes) return false;
  std::string unpacked_name(ends->size() - kEndsBytes, '\0');
  ends->open(name_)->read(kEndsBytes,
                          {reinterpret_cast<uint8_t*>(unpacked_name.data()), unpacked_name.size()});
  Entry unpacked = cache_.find(unpacked_name);
  if (!unpacked) return false;
  const std::lock_guard lock(mutex_);
  whole_.reset();
  ends_ = std::move(ends);
  unpacked_ = std::move(unpacked);
  return true;
}

void CachedCopy::hold(Entry whole) {
  const std::lock_guard lock(mutex_);
  whole_ = std::move(whole);
  ends_ = unpacked_ = nullptr;
}

std::unique_ptr<StoredFile> CachedCopy::open(const FileLocation& location) const {
  std::unique_lock lock(mutex_);
  const Entry whole = whole_;  // pinned until it is open
  const Entry ends = ends_;
  lock.unlock();
  if (ends) return std::make_unique<EndsFile>(ends->open(location.name), stamp_);
  return std::make_unique<DiskFile>(location);
}

void CachedCopy::note_unpacked(const FileLocation& location, const std::string& unpacked_name) {
  constexpr int kMostWaits = 100;
  if (!ends_suffice_) return;
  try {
    if (!find_ends()) {
      std::vector<uint8_t> bytes(kHeadBytes + kTailBytes);
      const std::unique_ptr<StoredFile> file = open(location);
      file->read(0, std::span(bytes).first(kHeadBytes));
      file->read(stamp_.size - kTailBytes, std::span(bytes).last(kTailBytes));
      bytes.insert(bytes.end(), unpacked_name.begin(), unpacked_name.end());
      const Entry pinned = cache_.put(ends_name(), bytes);
      // Another process may be writing them, which takes a moment.
      for (int waits = 0; !find_ends(); ++waits) {
        if (pinned || waits == kMostWaits) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    }
    cache_.remove_if_idle(name_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the whole copy serves as well
  }
}

}  // namespace sparsefeed::remote
