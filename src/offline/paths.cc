#include "offline/paths.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/error.h"

namespace sparsefeed::offline {

namespace fs = std::filesystem;

namespace {

std::atomic<const char*> doomed_file = nullptr;

void remove_and_die(int signal) {
  if (const char* path = doomed_file.load()) ::unlink(path);
  if (::getpid() == 1) ::_exit(128 + signal);  // no signal would end process 1
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

PathLock::PathLock(const fs::path& path)
    : descriptor_(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) {
  if (descriptor_ < 0 && errno == EISDIR) descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_errno(errno, path.string(), "cannot open");
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    fail(ErrorKind::kUnavailable, "{}: another process is working on it", path.string());
  }
}

PathLock::~PathLock() { ::close(descriptor_); }

FileRemover::FileRemover(const fs::path& path) : path_(path) {
  doomed_file = path_.c_str();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that is ignored, as under nohup, stays ignored.
    if (std::signal(signal, remove_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

FileRemover::~FileRemover() {
  ::unlink(path_.c_str());
  doomed_file = nullptr;
}

fs::path hidden_beside(const fs::path& path, std::string_view suffix) {
  return path.parent_path() / fmt::format(".{}.{}", path.filename().string(), suffix);
}

fs::path temporary_file() {
  std::error_code error;
  std::string path = fs::temp_directory_path(error) / "sparsefeed-XXXXXX";
  if (error) fail_errno(error.value(), "TMPDIR", "cannot use it");
  const int descriptor = ::mkstemp(path.data());
  if (descriptor < 0) fail_errno(errno, path, "cannot create");
  ::close(descriptor);
  return path;
}

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  const auto real = [](const fs::path& given) {
    return (fs::weakly_canonical(fs::current_path() / given) / "").string();
  };
  return real(path).starts_with(real(folder));
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

void make_folder(const fs::path& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) fail_errno(error.value(), path.string(), "cannot create the folder");
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) fail_errno(error.value(), path.string(), "cannot delete");
}

void sync_folder(const fs::path& path) {
  const int descriptor = ::open((path / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;  // a folder may be writable and not readable
  const int error = ::fsync(descriptor) == 0 ? 0 : errno;
  ::close(descriptor);
  // Not every file system syncs folders.
  if (error != 0 && error != EINVAL) fail_errno(error, (path / ".").string(), "cannot write");
}

}  // namespace sparsefeed::offline
