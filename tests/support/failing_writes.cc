// A stand-in for a crash or a full disk, for LD_PRELOAD. It counts the calls that change files,
// and makes syncs cost nothing.
//
//   KILL_AT=N       the N-th kills the process, and if it is a write, does half of it first
//   FULL_FROM=N     from the N-th on, writes and syncs fail with ENOSPC
//   COUNT_TO=FILE   the count goes there at exit

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

// NOLINTBEGIN(concurrency-mt-unsafe, readability-inconsistent-declaration-parameter-name)
namespace {

std::atomic<long> calls = 0;

enum class Fate { kPass, kKill, kFull };

Fate next_fate() {
  const long call = ++calls;
  const auto reached = [&](const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr && call >= std::strtol(value, nullptr, 10);
  };
  return reached("KILL_AT") ? Fate::kKill : reached("FULL_FROM") ? Fate::kFull : Fate::kPass;
}

// False if the disk is full.
bool go_ahead(Fate fate = next_fate()) {
  if (fate == Fate::kKill) std::raise(SIGKILL);
  if (fate == Fate::kFull) errno = ENOSPC;
  return fate == Fate::kPass;
}

template <class... Args>
long call_real(const char* name, Args... args) {
  return reinterpret_cast<long (*)(Args...)>(::dlsym(RTLD_NEXT, name))(args...);
}

template <class... Args>
int count_and_call(const char* name, Args... args) {
  go_ahead();
  return static_cast<int>(call_real(name, args...));
}

[[gnu::destructor]] void report() {
  const char* path = std::getenv("COUNT_TO");
  if (std::FILE* file = path != nullptr ? std::fopen(path, "w") : nullptr) {
    std::fprintf(file, "%ld", calls.load());
    std::fclose(file);
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  const Fate fate = next_fate();
  if (fate == Fate::kKill) call_real("pwrite", descriptor, bytes, count / 2, offset);
  return go_ahead(fate) ? call_real("pwrite", descriptor, bytes, count, offset) : -1;
}

int fsync(int /*descriptor*/) { return go_ahead() ? 0 : -1; }

int rename(const char* from, const char* to) noexcept { return count_and_call("rename", from, to); }

int remove(const char* path) noexcept { return count_and_call("remove", path); }

int unlinkat(int folder, const char* path, int flags) noexcept {
  return count_and_call("unlinkat", folder, path, flags);
}
}
#pragma GCC visibility pop
// NOLINTEND(concurrency-mt-unsafe, readability-inconsistent-declaration-parameter-name)
