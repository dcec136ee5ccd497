// A stand-in for a hung filesystem, for LD_PRELOAD: pread on FILE blocks while FILE.hang exists.
// If that holds a number, only the reads of that byte do.

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

namespace {

bool hangs(int descriptor, size_t count, off_t offset) {
  std::error_code ignored;
  std::filesystem::path path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
  std::ifstream flag(path += ".hang");
  if (!flag) return false;
  off_t byte = 0;
  return !(flag >> byte) || (offset <= byte && byte < offset + static_cast<off_t>(count));
}

ssize_t read_when_released(int descriptor, void* out, size_t count, off_t offset) {
  while (hangs(descriptor, count, offset))
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  static const auto real = reinterpret_cast<decltype(&::pread)>(::dlsym(RTLD_NEXT, "pread"));
  return real(descriptor, out, count, offset);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] ssize_t pread(int descriptor, void* out, size_t count,
                                                        off_t offset) {
  return read_when_released(descriptor, out, count, offset);
}

extern "C" [[gnu::visibility("default")]] ssize_t pread64(int descriptor, void* out, size_t count,
                                                          off_t offset) {
  return read_when_released(descriptor, out, count, offset);
}

// As on a network filesystem, no read is promised not to wait.
extern "C" [[gnu::visibility("default")]] ssize_t preadv2(int /*descriptor*/, const iovec* /*out*/,
                                                          int /*count*/, off_t /*offset*/,
                                                          int /*flags*/) {
  errno = EOPNOTSUPP;
  return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
