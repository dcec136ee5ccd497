#include "offline/standard_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "base/error.h"
#include "offline/output_file.h"
#include "offline/paths.h"

namespace sparsefeed::offline {
namespace {

constexpr const char* kName = "standard input";

FileLocation location_of(int descriptor) {
  return {kName, fmt::format("/proc/self/fd/{}", descriptor)};
}

FileLocation copy_of_input() {
  const std::filesystem::path path = temporary_file();
  OutputFile copy(path, 0, fmt::format("the copy of {} in {}", kName, path.parent_path().string()));
  const int kept = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (kept < 0) fail_errno(errno, path.string(), "cannot open");
  remove_tree(path);
  std::vector<std::byte> buffer(size_t{1} << 20);
  while (const ssize_t count = ::read(STDIN_FILENO, buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) fail_errno(errno, kName, "cannot read");
    if (count > 0) copy.append(std::span(buffer).first(count));
  }
  return location_of(kept);
}

FileLocation open_input() {
  if (::isatty(STDIN_FILENO) != 0)
    fail(ErrorKind::kInvalidArgument, "- is {}, which is a terminal; pipe a file into it", kName);
  struct stat status{};
  const bool is_whole_file = ::fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
                             ::lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
  return is_whole_file ? location_of(STDIN_FILENO) : copy_of_input();
}

}  // namespace

FileLocation standard_input() {
  static const FileLocation location = open_input();
  return location;
}

}  // namespace sparsefeed::offline
