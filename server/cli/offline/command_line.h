#pragma once

#include <CLI/CLI.hpp>

namespace sparsefeed::server {

// Adds the offline commands. It may be called once.
void add_tools(CLI::App& app);

}  // namespace sparsefeed::server
