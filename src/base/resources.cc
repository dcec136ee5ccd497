#include "base/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

namespace sparsefeed {
namespace {

namespace fs = std::filesystem;

// In these two, "no limit" is "max" in v2, which fails to parse and leaves 0, and -1 or a huge
// number in v1.
int64_t cpus_of(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream v2(group / "cpu.max"); v2) {
    v2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

int64_t bytes_in(const fs::path& file) {
  int64_t bytes = 0;
  std::ifstream(file) >> bytes;
  return bytes;
}

void tighten(std::optional<int64_t>& limit, int64_t candidate) {
  if (candidate > 0) limit = std::min(limit.value_or(candidate), candidate);
}

int cpus_in_affinity_mask() {
  std::array<cpu_set_t, 8> mask{};  // one set holds only 1,024 CPUs
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace

CgroupLimits CgroupLimits::read(const fs::path& system_root) {
  CgroupLimits limits;
  std::ifstream memberships(system_root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    // A container often sees its own group at the mount point, under a name from outside.
    const fs::path mount = system_root / "sys/fs/cgroup" / controllers;
    for (fs::path below = fs::path(group).relative_path();; below = below.parent_path()) {
      tighten(limits.cpus, cpus_of(mount / below));
      // Past memory.high nothing is killed, but the kernel slows the process to a crawl.
      for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"})
        tighten(limits.memory_bytes, bytes_in(mount / below / name));
      if (below.empty()) break;
    }
  }
  return limits;
}

std::optional<int64_t> slurm_cpus() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const char* text = std::getenv("SLURM_CPUS_ON_NODE");
  std::optional<int64_t> cpus;
  if (text != nullptr) tighten(cpus, std::strtoll(text, nullptr, 10));
  return cpus;
}

int usable_cpus() {
  std::optional<int64_t> cpus = CgroupLimits::read().cpus;
  tighten(cpus, slurm_cpus().value_or(0));
  tighten(cpus, cpus_in_affinity_mask());
  return static_cast<int>(cpus.value_or(1));
}

uint64_t usable_memory() {
  std::optional<int64_t> bytes = CgroupLimits::read().memory_bytes;
  tighten(bytes, ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return bytes.value_or(0);
}

uint64_t resident_memory() {
  uint64_t size = 0;
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * ::sysconf(_SC_PAGESIZE);
}

}  // namespace sparsefeed
