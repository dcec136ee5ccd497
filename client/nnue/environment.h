// What the C interface has no arguments for. docs/nnue-pytorch.md lists the variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "launcher.h"
#include "sparsefeed/client.h"

namespace sparsefeed::nnue {

// Empty if it is not set.
std::string variable(const char* name);

// Differs between the processes of a job that each read a stream of their own.
std::string process_name();

// The same for all ranks of a job. Empty if the launcher says nothing and `world_size` is 1.
std::string job_name(int world_size);

std::optional<uint64_t> fixed_seed();
std::optional<double> validation_share();
bool defers_skipped();
client::ConnectOptions connect_options();

// The trainer's path as the server must be given it.
std::string server_path(const std::string& path, bool remote);

}  // namespace sparsefeed::nnue
