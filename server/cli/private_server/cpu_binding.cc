#include "server/cli/private_server/cpu_binding.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>

#include "base/resources.h"

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;

using Mask = std::array<cpu_set_t, 8>;  // one set holds only 1,024 CPUs

// 0 if no process listens there, or if it is in another container.
pid_t listening_process(const fs::path& socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket.native().copy(address.sun_path, sizeof(address.sun_path) - 1);
  const int connection = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (::connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0)
    ::getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  ::close(connection);
  return peer.pid;
}

void add_cpus(pid_t thread, const Mask& added) {
  Mask mask{};
  if (::sched_getaffinity(thread, sizeof(mask), mask.data()) != 0) return;
  CPU_OR_S(sizeof(mask), mask.data(), mask.data(), added.data());
  ::sched_setaffinity(thread, sizeof(mask), mask.data());
}

}  // namespace

void unpin() {
  Mask all{};
  std::memset(all.data(), 0xff, sizeof(all));
  ::sched_setaffinity(0, sizeof(all), all.data());
}

bool in_slurm_job() {
  return std::getenv("SLURM_JOB_ID") != nullptr;  // NOLINT(concurrency-mt-unsafe): one thread
}

std::optional<int> workers_for_slurm_job() {
  const std::optional<int64_t> cpus = slurm_cpus();
  if (!cpus) return std::nullopt;
  return static_cast<int>(std::min<int64_t>(
      {*cpus, CgroupLimits::read().cpus.value_or(*cpus), ::sysconf(_SC_NPROCESSORS_ONLN)}));
}

void share_cpus_with_server(const fs::path& socket) {
  const pid_t server = listening_process(socket);
  Mask own{};
  if (server == 0 || ::sched_getaffinity(0, sizeof(own), own.data()) != 0) return;
  // A thread that starts meanwhile may inherit the old mask, so look until there is no new one.
  std::set<pid_t> done;
  for (size_t known = SIZE_MAX; known != done.size();) {
    known = done.size();
    std::error_code error;
    for (fs::directory_iterator task(fs::path("/proc") / std::to_string(server) / "task", error);
         task != fs::directory_iterator(); task.increment(error)) {
      const pid_t thread = std::stoi(task->path().filename());
      if (done.insert(thread).second) add_cpus(thread, own);
    }
  }
}

}  // namespace sparsefeed::server
