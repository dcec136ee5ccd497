// What this process may really use, which in a container is less than the machine has.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace sparsefeed {

// The tightest limits on this process's cgroup (v1 or v2) or any above it.
struct CgroupLimits {
  // `system_root` holds proc/ and sys/.
  static CgroupLimits read(const std::filesystem::path& system_root = "/");

  std::optional<int64_t> cpus;  // rounded up
  std::optional<int64_t> memory_bytes;
};

// How many CPUs Slurm has given the job on this host. By default it does not enforce that.
std::optional<int64_t> slurm_cpus();

int usable_cpus();
uint64_t usable_memory();

// What it has in memory now.
uint64_t resident_memory();

}  // namespace sparsefeed
