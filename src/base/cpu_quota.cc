#include "base/cpu_quota.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

namespace sparsefeed {
namespace {

namespace fs = std::filesystem;

// "No limit" is "max" in v2, which fails to parse and leaves 0, and -1 in v1.
std::optional<int> quota_of(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (std::ifstream v2(group / "cpu.max"); v2) {
    v2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((quota + period - 1) / period);
}

int cpus_in_affinity_mask() {
  std::array<cpu_set_t, 8> mask{};  // one set holds only 1,024 CPUs
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) {
    return static_cast<int>(std::thread::hardware_concurrency());
  }
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace

std::optional<int> cgroup_cpu_quota(const fs::path& system_root) {
  std::optional<int> tightest;
  std::ifstream memberships(system_root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    // A container often sees its own group at the mount point, under a name from outside.
    const fs::path mount = system_root / "sys/fs/cgroup" / controllers;
    for (fs::path below = fs::path(group).relative_path();; below = below.parent_path()) {
      const std::optional<int> quota = quota_of(mount / below);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (below.empty()) break;
    }
  }
  return tightest;
}

int usable_cpus() {
  const int allowed = std::max(1, cpus_in_affinity_mask());
  return std::min(allowed, cgroup_cpu_quota().value_or(allowed));
}

}  // namespace sparsefeed
