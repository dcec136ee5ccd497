// Which CPUs a private server runs on. A launcher may pin each rank to its own cores, but the
// server works for all of them.
#pragma once

#include <filesystem>
#include <optional>

namespace sparsefeed::server {

// Lets this process run on every CPU that its cpuset allows.
void unpin();

// Slurm makes no cpuset by default, so there `unpin` would reach other jobs' cores. A server gets
// the CPUs of the ranks that join it instead.
bool in_slurm_job();

// The pool's size for all of a Slurm job's ranks on this host, of which some may join later.
std::optional<int> workers_for_slurm_job();

// Adds this process's CPUs to those of the server that listens there, as far as the kernel allows.
void share_cpus_with_server(const std::filesystem::path& socket);

}  // namespace sparsefeed::server
