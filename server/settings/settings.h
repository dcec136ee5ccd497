// The daemon's settings: from a TOML file, overridden by variables, overridden by flags.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "remote/options.h"
#include "remote/url.h"
#include "server/base/log.h"
#include "server/settings/datasets.h"
#include "storage/disk_cache.h"
#include "stream/engine.h"

namespace sparsefeed::server {

inline constexpr const char* kDefaultAddress = "127.0.0.1:7411";
inline constexpr const char* kDefaultHttpAddress = "127.0.0.1:7412";

// docs/server.md explains each setting.
struct Settings {
  // What the command line gave.
  struct Flags {
    std::string config_file;
    std::map<std::string, std::vector<std::string>> values;  // by key
    // A private server inherits a trainer's environment, of which only the disk cache's
    // variables are meant for it.
    bool use_environment = true;
  };

  struct Key {
    std::string name;
    std::string flag;
    std::string type;  // for the help; empty for a switch
    std::string help;
    bool repeated = false;
    bool is_of_disk_cache = false;
  };

  // All keys but `datasets`, which only a file can give.
  static std::vector<Key> keys();

  // Throws for the first thing that is wrong, with its place.
  static Settings load(const Flags& flags);

  // Loads only the names of the token lists, whatever is wrong with the other keys.
  static Settings load_token_files(const Flags& flags);

  // Likewise only the keys of the disk cache and of fetching, which all commands have.
  static Settings load_disk_cache(const Flags& flags);

  // A file that gives these settings, with a comment on where each came from.
  std::string to_toml() const;

  // The keys that differ, of those that a running server cannot change.
  std::vector<std::string> needing_restart(const Settings& running) const;

  // The most bytes to share with clients on this machine.
  uint64_t shared_memory() const;

  std::vector<std::filesystem::path> roots;
  std::vector<remote::Url> remote_roots;
  std::string listen = kDefaultAddress;
  std::optional<std::string> http_listen;
  bool insecure = false;
  bool plaintext = false;
  stream::Engine::Options engine = stream::Engine::Options::defaults();
  DiskCache::Options disk_cache;
  remote::FetchOptions fetch;
  std::optional<uint64_t> given_shared_memory;
  double keepalive_seconds = 30;
  log::Level log_level = log::Level::kInfo;
  log::Format log_format = log::Format::kText;

  // Each of these is empty if it is not set.
  std::filesystem::path config_file;
  std::filesystem::path client_tokens_file;
  std::filesystem::path admin_tokens_file;
  std::filesystem::path metrics_tokens_file;
  std::filesystem::path server_cert_file;
  std::filesystem::path server_key_file;
  std::filesystem::path client_ca_file;

  Datasets datasets;

  std::map<std::string, std::string> origins;  // where each given key came from
  std::vector<std::string> warnings;
};

}  // namespace sparsefeed::server
