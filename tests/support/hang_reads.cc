// A stand-in for a hung filesystem, for LD_PRELOAD: pread on FILE blocks while FILE.hang exists.

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <thread>

namespace {

ssize_t read_when_released(int descriptor, void* out, size_t count, off_t offset) {
  std::error_code ignored;
  std::filesystem::path flag =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
  flag += ".hang";
  while (std::filesystem::exists(flag, ignored))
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
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
