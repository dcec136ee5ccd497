#pragma once

#include <filesystem>
#include <optional>

namespace sparsefeed {

// The tightest CPU quota on this process's cgroup (v1 or v2) or any above it, in whole CPUs
// rounded up. `system_root` holds proc/ and sys/.
std::optional<int> cgroup_cpu_quota(const std::filesystem::path& system_root = "/");

// How many CPUs this process may really use: its affinity mask, capped by its quota.
int usable_cpus();

}  // namespace sparsefeed
