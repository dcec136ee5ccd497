#include "server/cli/private_server/private_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace sparsefeed::server {

void require_private(int descriptor, const std::filesystem::path& folder) {
  struct stat status{};
  if (descriptor < 0 || ::fstat(descriptor, &status) != 0)
    fail_errno(errno, folder.string(), "cannot use it");
  if (status.st_uid != ::geteuid() || (status.st_mode & 077) != 0) {
    fail(ErrorKind::kForbidden, "{}: a private server needs a folder of yours with mode 700",
         folder.string());
  }
}

PrivateFolder::PrivateFolder(std::filesystem::path path) : path_(std::move(path)) {
  const int folder = ::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  require_private(folder, path_);
  ::close(folder);
  users_ = ::open((path_ / "users").c_str(), O_RDWR | O_CLOEXEC);
  if (users_ < 0) fail_errno(errno, (path_ / "users").string(), "cannot open");
}

PrivateFolder::~PrivateFolder() {
  if (abandoned_) {
    std::error_code ignored;
    for (const char* name : {"socket", "log", "users"})
      std::filesystem::remove(path_ / name, ignored);
    std::filesystem::remove(path_, ignored);
  }
  ::close(users_);
}

bool PrivateFolder::abandoned() {
  abandoned_ = abandoned_ || ::flock(users_, LOCK_EX | LOCK_NB) == 0;
  return abandoned_;
}

}  // namespace sparsefeed::server
