#include "storage/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/io_watch.h"

namespace sparsefeed {
namespace {

namespace fs = std::filesystem;

// It ends each entry, so that one that was cut or extended is told from a whole one.
struct Trailer {
  uint64_t size = 0;
  std::array<char, 8> magic = {'s', 'f', 'c', 'a', 'c', 'h', 'e', '1'};

  bool operator==(const Trailer&) const = default;
};

// An entry can be read as soon as it is written, but is "sealed", by being made read-only, only
// once it has reached the disk. One that is not sealed is good until the machine restarts.
constexpr mode_t kSealed = 0400;

bool is_sealed(const struct stat& status) { return (status.st_mode & S_IWUSR) == 0; }

bool was_written_since_boot(const struct stat& status) {
  timespec now{};
  timespec uptime{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  ::clock_gettime(CLOCK_BOOTTIME, &uptime);
  return status.st_mtim.tv_sec >= now.tv_sec - uptime.tv_sec;
}

void mark_as_used(const fs::path& path) {
  const std::array<timespec, 2> times = {{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
  ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

bool is_linked(const Descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 && status.st_nlink > 0;
}

class EntryFile final : public File {
 public:
  EntryFile(const std::string& name, const fs::path& path)
      : name_(name), file_({name + " (its copy in the disk cache)", path}) {}

  const std::string& name() const override { return name_; }
  uint64_t size() const override { return file_.size() - sizeof(Trailer); }
  void read(uint64_t offset, std::span<uint8_t> out) const override { file_.read(offset, out); }

 private:
  std::string name_;
  DiskFile file_;
};

}  // namespace

struct DiskCache::Janitor {
  boost::asio::thread_pool thread{1};
  std::atomic<size_t> sealing = 0;
};

// The use of the folder, for one thread at a time. It first does what destructors have put off.
class DiskCache::Access {
 public:
  explicit Access(DiskCache& cache)
      : name_(cache.path().string()), watched_(name_), lock_(cache.mutex_) {
    std::unique_lock chores_lock(cache.chores_mutex_);
    const std::vector<std::function<void()>> chores = std::exchange(cache.chores_, {});
    chores_lock.unlock();
    for (const auto& chore : chores) {
      try {
        chore();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next scan removes what is left
      }
    }
  }

 private:
  std::string name_;
  IoWatch::Scope watched_;
  std::lock_guard<std::mutex> lock_;
};

fs::path DiskCache::Options::default_folder() {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): none is ever set
    return value != nullptr && value[0] == '/' ? fs::path(value) : fs::path();
  };
  if (const fs::path cache = folder_in("XDG_CACHE_HOME"); !cache.empty())
    return cache / "sparsefeed";
  const fs::path home = folder_in("HOME");
  return home.empty() ? home : home / ".cache" / "sparsefeed";
}

std::string DiskCache::name_for(const ListedFile& file, std::string_view kind) {
  const FileLocation& location = file.location;
  const std::array<uint64_t, 3> version = {file.id, file.stamp.size,
                                           static_cast<uint64_t>(file.stamp.modified_ns)};
  return name_for((location.fetched ? fs::path(location.name) : location.path).filename(),
                  {reinterpret_cast<const char*>(version.data()), sizeof(version)}, kind);
}

std::string DiskCache::name_for(const std::string& label, std::string_view identity,
                                std::string_view kind) {
  constexpr size_t kLongestLabel = 100;
  std::string start = label.substr(0, kLongestLabel);
  for (char& letter : start) {
    if (letter < ' ' || letter > '~' || letter == '/') letter = '_';
  }
  return fmt::format("{}.{:016x}.{}", start, XXH64(identity.data(), identity.size(), 0), kind);
}

DiskCache::DiskCache(const Options& options)
    : folder_(options.folder, options.size), janitor_(std::make_unique<Janitor>()) {}

DiskCache::~DiskCache() {
  is_closing_ = true;
  janitor_->thread.join();
}

void DiskCache::defer(std::function<void()> chore) {
  const std::lock_guard lock(chores_mutex_);
  chores_.push_back(std::move(chore));
  if (chores_.size() == 1) post(janitor_->thread, [this] { const Access access(*this); });
}

// It goes a stretch at a time, so that chores and the end of the process need not wait long.
void DiskCache::seal_from(const std::string& name, uint64_t offset) {
  ++janitor_->sealing;
  post(janitor_->thread, [this, name, offset] {
    constexpr off_t kStretch = 32 << 20;
    const Descriptor file(::open((path() / name).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
    struct stat status{};
    if (!is_closing_ && file && ::fstat(file.get(), &status) == 0 && !is_sealed(status)) {
      const auto start = static_cast<off_t>(offset);
      if (start >= status.st_size) {
        if (::fdatasync(file.get()) == 0) ::fchmod(file.get(), kSealed);
      } else if (::sync_file_range(file.get(), start, kStretch,
                                   SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) == 0) {
        seal_from(name, offset + kStretch);
      } else if (errno == EIO || errno == ENOSPC) {
        ::unlink((path() / name).c_str());  // the disk lost some of it
      }
    }
    --janitor_->sealing;
    janitor_->sealing.notify_all();
  });
}

void DiskCache::flush() {
  for (size_t count = janitor_->sealing; count > 0; count = janitor_->sealing)
    janitor_->sealing.wait(count);
}

void DiskCache::fail_deleted(const std::string& subject) {
  ++losses_;
  fail(ErrorKind::kUnavailable,
       "{}: its copy in the disk cache {} was deleted; it is made again when the stream is resumed",
       subject, path().parent_path().string());
}

std::shared_ptr<DiskCache::Entry> DiskCache::pin(const std::string& name) {
  folder_.attach();
  folder_.pin(name);
  return std::shared_ptr<Entry>(new Entry(*this, name));
}

std::shared_ptr<const DiskCache::Entry> DiskCache::find(const std::string& name) {
  const Access access(*this);
  if (!folder_.exists()) return nullptr;
  const std::shared_ptr<Entry> entry = pin(name);
  const fs::path file_path = path() / name;
  const Descriptor file(::open(file_path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file && errno == ENOENT) return nullptr;
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) folder_.fail_io(errno, "read");

  const off_t end = status.st_size - static_cast<off_t>(sizeof(Trailer));
  entry->size_ = static_cast<uint64_t>(end);
  Trailer trailer{.magic = {}};
  if (end >= 0 && ::pread(file.get(), &trailer, sizeof(trailer), end) < 0)
    folder_.fail_io(errno, "read");
  if (trailer != Trailer{entry->size_} || !(is_sealed(status) || was_written_since_boot(status))) {
    if (::unlink(file_path.c_str()) != 0 && errno != ENOENT) folder_.fail_io(errno, "write to");
    return nullptr;
  }
  if (!is_sealed(status)) seal_from(name, 0);
  mark_as_used(file_path);
  return entry;
}

std::unique_ptr<DiskCache::Writer> DiskCache::begin(const std::string& name,
                                                    const std::string& subject) {
  const Access access(*this);
  folder_.attach();
  Descriptor file = folder_.claim(name);
  if (!file) return nullptr;
  return std::unique_ptr<Writer>(new Writer(*this, name, subject, std::move(file)));
}

std::shared_ptr<const DiskCache::Entry> DiskCache::put(const std::string& name,
                                                       std::span<const uint8_t> bytes) {
  const std::unique_ptr<Writer> writer = begin(name, name);
  if (!writer) return nullptr;
  writer->reserve(bytes.size());
  writer->append(bytes);
  return writer->commit();
}

void DiskCache::remove(const std::string& name) const { ::unlink((path() / name).c_str()); }

void DiskCache::remove_if_idle(const std::string& name) {
  const Access access(*this);
  folder_.attach();
  folder_.remove_if_idle(name);
}

uint64_t DiskCache::capacity() {
  const Access access(*this);
  folder_.attach();
  return folder_.capacity();
}

std::vector<CacheFolder::Item> DiskCache::list() {
  const Access access(*this);
  if (!folder_.exists()) return {};
  folder_.attach();
  return folder_.list();
}

void DiskCache::clear() {
  const Access access(*this);
  if (!folder_.exists()) return;
  folder_.attach();
  folder_.clear();
}

DiskCache::Entry::~Entry() {
  cache_.defer([&folder = cache_.folder_, name = name_] {
    mark_as_used(folder.path() / name);
    folder.unpin(name);
  });
}

std::unique_ptr<File> DiskCache::Entry::open(const std::string& file_name) const {
  try {
    auto file = std::make_unique<EntryFile>(file_name, cache_.path() / name_);
    if (file->size() == size_) return file;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  cache_.fail_deleted(file_name);
}

DiskCache::Writer::Writer(DiskCache& cache, std::string name, std::string subject, Descriptor file)
    : cache_(cache), name_(std::move(name)), subject_(std::move(subject)), file_(std::move(file)) {
  struct stat status{};
  if (::fstat(file_.get(), &status) != 0) cache_.folder_.fail_io(errno, "write to");
  reserved_ = status.st_size;
}

DiskCache::Writer::~Writer() {
  if (!file_) return;
  const bool is_kept = CacheFolder::is_resumable(name_) && !is_discarded_ && reserved_ > 0;
  cache_.defer([&folder = cache_.folder_, file = std::make_shared<Descriptor>(std::move(file_)),
                path = partial_path(), size = reserved_, is_kept] {
    // If it was deleted, its name may be another writer's by now.
    if (!is_linked(*file)) return;
    if (is_kept) return mark_as_used(path);
    folder.shrink(*file, size, 0);
    ::unlink(path.c_str());
  });
}

fs::path DiskCache::Writer::partial_path() const {
  return cache_.path() / (name_ + std::string(CacheFolder::kPartial));
}

void DiskCache::Writer::throw_if_deleted() const {
  if (!is_linked(file_)) cache_.fail_deleted(subject_);
}

void DiskCache::Writer::reserve(uint64_t bytes, uint64_t slack) {
  const uint64_t least = std::min(bytes, UINT64_MAX / 4) + sizeof(Trailer);
  if (least <= reserved_) return;
  const Access access(cache_);
  throw_if_deleted();
  cache_.folder_.attach();
  reserved_ = cache_.folder_.grow(file_, reserved_, least, least + slack, subject_);
}

void DiskCache::Writer::append(std::span<const uint8_t> bytes) {
  write_at(written_, bytes);
  written_ += bytes.size();
}

void DiskCache::Writer::write_at(uint64_t offset, std::span<const uint8_t> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) cache_.folder_.fail_io(errno, fmt::format("write {} to", subject_));
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void DiskCache::Writer::read_at(uint64_t offset, std::span<uint8_t> out) const {
  while (!out.empty()) {
    const ssize_t count = ::pread(file_.get(), out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) cache_.folder_.fail_io(errno, fmt::format("read {} from", subject_));
    if (count == 0) cache_.fail_deleted(subject_);
    offset += count;
    out = out.subspan(count);
  }
}

std::shared_ptr<const DiskCache::Entry> DiskCache::Writer::commit(uint64_t size) {
  const Trailer trailer{size};
  reserve(size);
  written_ = size;
  {
    const std::string name = cache_.path().string();
    const IoWatch::Scope watched(name);
    append({reinterpret_cast<const uint8_t*>(&trailer), sizeof(trailer)});
    // NFS sends the writes, and reports their errors, when a descriptor is closed.
    if (::close(::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)) != 0)
      cache_.folder_.fail_io(errno, fmt::format("write {} to", subject_));
  }
  const Access access(cache_);
  const std::shared_ptr<Entry> entry = cache_.pin(name_);
  entry->size_ = trailer.size;
  cache_.folder_.shrink(file_, reserved_, written_);
  reserved_ = written_;
  throw_if_deleted();
  cache_.folder_.publish(name_);
  file_ = Descriptor();
  cache_.seal_from(name_, 0);
  return entry;
}

}  // namespace sparsefeed
