#include "server/service/access/secret_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "server/settings/tokens.h"

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;

// Larger files are not opened, so that a glob over real data costs no more reads.
constexpr off_t kLargestCopy = 64 << 10;

bool starts_like_secret(const fs::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0) return false;
  std::array<char, 64> bytes{};
  const ssize_t count = ::read(file, bytes.data(), bytes.size());
  ::close(file);
  const std::string_view start(bytes.data(), count < 0 ? 0 : static_cast<size_t>(count));
  return start.starts_with(kTokenPrefix) || start.starts_with("-----BEGIN ");
}

}  // namespace

SecretFiles::SecretFiles(const std::vector<fs::path>& folders) {
  for (const fs::path& folder : folders) {
    std::error_code error;
    const fs::path real = fs::weakly_canonical(folder, error);
    if (!error && folder.is_absolute()) folders_.push_back(real / "");
  }
}

SecretFiles::~SecretFiles() {
  for (const auto& [id, descriptor] : descriptors_) ::close(descriptor);
}

void SecretFiles::add(const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) {
    const std::lock_guard lock(mutex_);
    if (!path.empty()) paths_.insert(path);
  }
  refresh();
}

void SecretFiles::refresh() {
  std::unique_lock lock(mutex_);
  const std::set<fs::path> paths = paths_;
  lock.unlock();
  for (const fs::path& path : paths) {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0 && !knows({status.st_dev, status.st_ino}))
      remember(path);
  }
}

bool SecretFiles::contains(const fs::path& path) const {
  const auto holds_it = [&](const std::string& folder) {
    return path.native().starts_with(folder);
  };
  if (std::ranges::any_of(folders_, holds_it)) return true;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (knows({status.st_dev, status.st_ino})) return true;
  return status.st_size > 0 && status.st_size <= kLargestCopy && starts_like_secret(path);
}

bool SecretFiles::knows(const Id& id) const {
  const std::lock_guard lock(mutex_);
  return descriptors_.contains(id);
}

void SecretFiles::remember(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_PATH | O_CLOEXEC);
  struct stat status{};
  // Without a descriptor to spare, the inode's number alone must do.
  if ((descriptor < 0 ? ::stat(path.c_str(), &status) : ::fstat(descriptor, &status)) != 0) return;
  const std::lock_guard lock(mutex_);
  // Deleted files are out of every client's reach.
  std::erase_if(descriptors_, [](const auto& entry) {
    struct stat held{};
    if (::fstat(entry.second, &held) != 0 || held.st_nlink != 0) return false;
    ::close(entry.second);
    return true;
  });
  if (!descriptors_.emplace(Id{status.st_dev, status.st_ino}, descriptor).second)
    ::close(descriptor);
}

}  // namespace sparsefeed::server
