#pragma once

#include <CLI/CLI.hpp>

namespace sparsefeed::server {

// Adds the offline commands. Call it once.
void add_offline_commands(CLI::App& app);

}  // namespace sparsefeed::server
