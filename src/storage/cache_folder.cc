#include "storage/cache_folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.h"
#include "base/size_text.h"

namespace sparsefeed {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockFile = "locks";
constexpr int64_t kLedgerByte = 0;

// Entries share a bounded number of locks, for the kernel walks through all of a file's at each
// change. An idle entry that shares one with another process's pin only stays a little longer. The
// many small ones have few locks, and none that a large one has.
int64_t pin_byte(const std::string& name) {
  constexpr uint64_t kLargeBytes = 1 << 15;
  constexpr uint64_t kSmallBytes = 1 << 10;
  const uint64_t hash = XXH64(name.data(), name.size(), 0);
  const bool is_small = name.ends_with(CacheFolder::kSmallFetched) || name.ends_with(".listing");
  return 1 + static_cast<int64_t>(is_small ? kLargeBytes + hash % kSmallBytes : hash % kLargeBytes);
}

// A user may have files of their own in the folder, which must never be removed.
bool is_entry_name(const std::string& name) {
  static const std::string pattern = [] {
    std::string hash;
    for (int digit = 0; digit < 16; ++digit) hash += "[0-9a-f]";
    return "*." + hash + ".*";
  }();
  const std::string whole =
      name.ends_with(CacheFolder::kPartial) ? name.substr(0, name.rfind('.')) : name;
  constexpr std::array kKinds = {".unpacked", "-index", ".fetched", ".ends", ".listing"};
  return std::ranges::any_of(kKinds, [&](const char* kind) { return whole.ends_with(kind); }) &&
         ::fnmatch(pattern.c_str(), whole.c_str(), 0) == 0;
}

}  // namespace

uint64_t bytes_of(const std::vector<CacheFolder::Item>& items) {
  uint64_t bytes = 0;
  for (const CacheFolder::Item& item : items) bytes += item.bytes;
  return bytes;
}

// The sum of the entries' sizes, at the start of the lock file, so that growing one need not list
// them all. It is raised before a file grows and lowered after one shrinks, so a crash or a user's
// deleting leaves it too high, and that is put right before anything is removed or refused.
class CacheFolder::Ledger {
 public:
  explicit Ledger(const CacheFolder& folder) : folder_(folder) {
    folder_.lock_byte(kLedgerByte, F_WRLCK, true);
  }
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): unlocking never throws
  ~Ledger() { folder_.lock_byte(kLedgerByte, F_UNLCK, false); }

  std::optional<uint64_t> read() const {
    uint64_t total = 0;
    if (::pread(folder_.locks_.get(), &total, sizeof(total), 0) != sizeof(total)) return {};
    return total;
  }

  void write(uint64_t total) const {
    if (::pwrite(folder_.locks_.get(), &total, sizeof(total), 0) < 0)
      folder_.fail_io(errno, "write to");
  }

 private:
  const CacheFolder& folder_;
};

bool CacheFolder::is_resumable(std::string_view name) {
  if (name.ends_with(kPartial)) name.remove_suffix(kPartial.size());
  return name.ends_with(kFetched);
}

CacheFolder::CacheFolder(const fs::path& root, std::optional<uint64_t> size)
    : root_(root), path_(entries_in(root)), size_(size) {}

void CacheFolder::fail_io(int error_number, std::string_view action) const {
  const bool full = error_number == ENOSPC || error_number == EDQUOT;
  fail(ErrorKind::kIo, "cannot {} the disk cache {}: {}; {}choose another folder with --cache-dir",
       action, root_.string(), std::generic_category().message(error_number),
       full ? "free some space, or " : "");
}

bool CacheFolder::exists() const {
  std::error_code ignored;
  return !root_.empty() && fs::exists(path_, ignored);
}

void CacheFolder::attach() {
  struct stat held{};
  struct stat named{};
  const fs::path lock_file = path_ / kLockFile;
  if (locks_ && ::fstat(locks_.get(), &held) == 0 && ::stat(lock_file.c_str(), &named) == 0 &&
      held.st_ino == named.st_ino) {
    return;
  }
  if (root_.empty()) {
    fail(ErrorKind::kIo,
         "the disk cache has no folder, for there is no HOME or XDG_CACHE_HOME; give --cache-dir");
  }
  fs::path folder;
  for (const fs::path& part : path_) {
    folder /= part;
    if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
      const int error = errno;
      if (::access(folder.c_str(), F_OK) != 0) fail_io(error, "make");
    }
  }
  // Whoever can write there decides what streams deliver.
  if (::lstat(path_.c_str(), &named) != 0) fail_io(errno, "open");
  if (!S_ISDIR(named.st_mode) || named.st_uid != ::geteuid()) {
    fail(ErrorKind::kForbidden,
         "the disk cache {} is not this user's own folder; run as its owner, or choose another "
         "with --cache-dir",
         path_.string());
  }
  locks_ = Descriptor(::open(lock_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!locks_) fail_io(errno, "write to");
  capacity_.reset();
  for (const auto& [byte, count] : locked_) lock_byte(byte, F_RDLCK, true);
}

// False if another process is in the way.
bool CacheFolder::lock_byte(int64_t offset, short type, bool wait) const {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  while (::fcntl(locks_.get(), wait ? F_OFD_SETLKW : F_OFD_SETLK, &range) != 0) {
    if (type == F_UNLCK || errno == EAGAIN || errno == EACCES) return false;
    if (errno != EINTR) fail_io(errno, "lock");
  }
  return true;
}

void CacheFolder::pin(const std::string& name) {
  const int64_t byte = pin_byte(name);
  if (!locked_.contains(byte)) lock_byte(byte, F_RDLCK, true);
  ++locked_[byte];
  ++pins_[name];
}

void CacheFolder::unpin(const std::string& name) {
  if (--pins_[name] == 0) pins_.erase(name);
  const auto locked = locked_.find(pin_byte(name));
  if (--locked->second > 0) return;
  lock_byte(locked->first, F_UNLCK, false);
  locked_.erase(locked);
}

// The caller holds the ledger, so no other process is trying the same locks.
bool CacheFolder::is_in_use(const std::string& name, bool remove_if_idle) {
  const fs::path path = path_ / name;
  if (name.ends_with(kPartial)) {
    const Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    if (!file || ::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return true;
    if (remove_if_idle) ::unlink(path.c_str());
    return false;
  }
  const int64_t byte = pin_byte(name);
  if (pins_.contains(name) || !lock_byte(byte, F_WRLCK, false)) return true;
  if (remove_if_idle) ::unlink(path.c_str());
  lock_byte(byte, locked_.contains(byte) ? F_RDLCK : F_UNLCK, false);
  return false;
}

uint64_t CacheFolder::free_bytes() const {
  struct statvfs disk{};
  if (::fstatvfs(locks_.get(), &disk) != 0) fail_io(errno, "measure");
  return uint64_t{disk.f_bavail} * disk.f_frsize;
}

// Removes what killed writers left behind.
std::vector<CacheFolder::Item> CacheFolder::scan() {
  std::vector<Item> items;
  uint64_t written = 0;
  std::error_code error;
  for (fs::directory_iterator entry(path_, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    struct stat status{};
    if (!is_entry_name(name) || ::lstat(entry->path().c_str(), &status) != 0 ||
        !S_ISREG(status.st_mode)) {
      continue;
    }
    const bool needs_writer = name.ends_with(kPartial) && !is_resumable(name);
    const bool in_use = is_in_use(name, needs_writer);
    if (needs_writer && !in_use) continue;
    items.push_back({name, static_cast<uint64_t>(status.st_size),
                     status.st_atim.tv_sec * 1'000'000'000 + status.st_atim.tv_nsec, in_use});
    written += static_cast<uint64_t>(status.st_blocks) * 512;
  }
  if (error) fail_io(error.value(), "list");
  std::ranges::sort(items, {}, &Item::last_used_ns);
  capacity_ = size_ ? *size_ : (free_bytes() + written) / 2;
  return items;
}

std::vector<CacheFolder::Item> CacheFolder::list() {
  const Ledger ledger(*this);
  std::vector<Item> items = scan();
  ledger.write(bytes_of(items));
  return items;
}

void CacheFolder::remove_if_idle(const std::string& name) {
  const Ledger ledger(*this);
  is_in_use(name, true);
}

void CacheFolder::clear() {
  const Ledger ledger(*this);
  for (const Item& item : scan()) is_in_use(item.name, true);
  ledger.write(bytes_of(scan()));
}

uint64_t CacheFolder::capacity() {
  if (!capacity_) list();
  return *capacity_;
}

// Returns the entries' total afterwards. It removes nothing if that would not be enough.
uint64_t CacheFolder::make_room(uint64_t size, uint64_t least, const std::string& subject) {
  const std::vector<Item> items = scan();
  uint64_t total = bytes_of(items);
  uint64_t idle = 0;
  for (const Item& item : items) idle += item.in_use ? 0 : item.bytes;
  const uint64_t more = least - size;
  const uint64_t others = total - idle - std::min(size, total - idle);
  const auto fail_full = [&] {
    fail(ErrorKind::kLimit,
         "{}: it needs at least {} in the disk cache {}, which may hold {}{}; raise --cache-size",
         subject, size_text(least), root_.string(), size_text(*capacity_),
         others > 0 ? fmt::format(", and other files in use take {}", size_text(others)) : "");
  };
  if (least > *capacity_ || others > *capacity_ - least) fail_full();
  uint64_t free = free_bytes();
  if (more > free + idle) {
    fail(ErrorKind::kLimit,
         "{}: it needs at least {} in the disk cache {}, whose disk has room for {}; free some "
         "space, or choose another folder with --cache-dir",
         subject, size_text(least), root_.string(), size_text(size + free + idle));
  }
  // A little more goes than must, so that many small entries do not each list the folder.
  const uint64_t wanted = more + std::min(*capacity_ / 64, uint64_t{64} << 20);
  if (total + more <= *capacity_ && more <= free) return total;
  for (const Item& item : items) {
    const bool fits = total + more <= *capacity_ && more <= free;
    if (fits && (total + wanted <= *capacity_ || item.bytes > wanted - more)) break;
    if (item.in_use || is_in_use(item.name, true)) continue;
    total -= item.bytes;
    free += item.bytes;
  }
  if (total + more > *capacity_) fail_full();  // another process has pinned something since
  return total;
}

uint64_t CacheFolder::grow(const Descriptor& file, uint64_t size, uint64_t least, uint64_t wish,
                           const std::string& subject) {
  const Ledger ledger(*this);
  std::optional<uint64_t> total = ledger.read();
  const uint64_t more = least - size;
  if (!total || !capacity_ || more > *capacity_ - std::min(*total, *capacity_) ||
      more > free_bytes()) {
    total = make_room(size, least, subject);
  }
  const uint64_t granted = std::min(std::max(wish, least), size + *capacity_ - *total);
  ledger.write(*total + granted - size);
  if (::ftruncate(file.get(), static_cast<off_t>(granted)) != 0) fail_io(errno, "write to");
  return granted;
}

void CacheFolder::shrink(const Descriptor& file, uint64_t size, uint64_t to) {
  const Ledger ledger(*this);
  if (::ftruncate(file.get(), static_cast<off_t>(to)) != 0) fail_io(errno, "write to");
  // A file that was deleted may have been counted out already.
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || status.st_nlink == 0) return;
  if (const std::optional<uint64_t> total = ledger.read())
    ledger.write(*total - std::min(*total, size - to));
}

void CacheFolder::publish(const std::string& name) {
  // A scan that ran meanwhile could miss the file under both names.
  const Ledger ledger(*this);
  const fs::path whole = path_ / name;
  if (::rename((whole.string() + std::string(kPartial)).c_str(), whole.c_str()) != 0)
    fail_io(errno, "write to");
}

Descriptor CacheFolder::claim(const std::string& name) {
  // Under the ledger, no scan can take a file that is not yet locked for a leftover.
  const Ledger ledger(*this);
  const fs::path partial = path_ / (name + std::string(kPartial));
  Descriptor file(::open(partial.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file) fail_io(errno, "write to");
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail_io(errno, "lock");
    return Descriptor();
  }
  // Its last writer may have finished or given up between those two calls.
  struct stat held{};
  struct stat named{};
  if (::fstat(file.get(), &held) != 0 || ::stat(partial.c_str(), &named) != 0 ||
      held.st_ino != named.st_ino) {
    return Descriptor();
  }
  if (::access((path_ / name).c_str(), F_OK) == 0) {
    ::unlink(partial.c_str());
    return Descriptor();
  }
  if (!is_resumable(name) && ::ftruncate(file.get(), 0) != 0) fail_io(errno, "write to");
  return file;
}

}  // namespace sparsefeed
