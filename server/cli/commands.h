// The subcommands. Each throws an Error when it fails.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "server/settings/settings.h"
#include "server/settings/tokens.h"

namespace sparsefeed::server {

struct ServeOptions {
  Settings::Flags flags;
  std::filesystem::path private_folder;
};

// Ends the process after SIGINT or SIGTERM.
[[noreturn]] void serve(const ServeOptions& options);

void print_config(const Settings::Flags& flags);

struct CacheOptions {
  enum class Action : uint8_t { kList, kFill, kClear };

  Action action = Action::kList;
  Settings::Flags flags;
  std::vector<std::string> files;
  std::string format;
};

void cache(const CacheOptions& options);

struct TokenOptions {
  std::string name;
  std::filesystem::path folder;
  Role role = Role::kClient;
};

// Prints a client's token file.
void token_add(const TokenOptions& options);

// How to reach a running server. What is empty comes from the clients' variables.
struct RemoteOptions {
  std::string address;
  std::string token_file;
  std::string tls_ca_file;
  std::string tls_cert_file;
  std::string tls_key_file;
  bool plaintext = false;
};

void print_status(const RemoteOptions& remote);

struct StopOptions {
  RemoteOptions remote;
  std::vector<uint64_t> numbers;
  std::optional<std::string> user;
  std::optional<std::string> job;
};

void stop_streams(const StopOptions& options);

struct KernelsOptions {
  RemoteOptions remote;
  // Each is CHAIN/HANDLER.
  std::vector<std::string> disable;
  std::vector<std::string> enable;
};

void kernels(const KernelsOptions& options);

// Throws unless the HTTP port at this address says that the server is ready.
void probe(const std::string& address);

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
