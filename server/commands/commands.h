// The subcommands. Each throws an Error when it fails.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "stream/engine.h"

namespace sparsefeed::server {

struct ServeOptions {
  std::vector<std::filesystem::path> roots;
  std::string listen = "127.0.0.1:7411";
  bool insecure = false;
  std::filesystem::path private_folder;
  stream::Engine::Options engine = stream::Engine::Options::defaults();
  double keepalive_seconds = 30;
  std::string log_level = "info";
};

// Ends the process after SIGINT or SIGTERM.
[[noreturn]] void serve(const ServeOptions& options);

struct JoinOptions {
  std::string job;  // empty for a server that is shared with no one
  std::vector<std::string> serve_arguments;
};

// Finds or starts the job's private server and prints its address. The server lives at least until
// this process's standard input closes, which it does however its parent ends.
void join(const JoinOptions& options);

struct NnueInstallOptions {
  std::filesystem::path checkout;
  bool undo = false;
};

void nnue_install(const NnueInstallOptions& options);

}  // namespace sparsefeed::server
