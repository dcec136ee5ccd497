#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "clusters/operations/mapped_tiles.h"
#include "remote/url_storage.h"
#include "server/service/access/access.h"
#include "server/service/access/open_calls.h"
#include "server/service/access/secret_files.h"
#include "server/service/catalog.h"
#include "server/service/monitor.h"
#include "server/service/root_watch.h"
#include "server/settings/settings.h"
#include "server/settings/tls.h"
#include "storage/roots.h"
#include "stream/engine.h"

namespace sparsefeed::server {

// Settings, with the files that they name read and checked. Nothing listens yet.
struct Setup {
  // Throws for whatever would keep a server from starting, but for an address in use.
  Setup(Settings given, Roots::Symlinks symlinks);

  Settings settings;
  // A server that follows links out of its roots is its user's own, and takes any URL too.
  remote::UrlStorage::Options urls;
  Access access;
  std::optional<Tls> tls;
  std::shared_ptr<SecretFiles> secrets;
  Roots roots;
};

// The state that the gRPC port and the HTTP port share. Thread-safe.
class Daemon {
 public:
  // The part that a reload replaces.
  struct Reloadable {
    Access access;
    Datasets datasets;
    std::shared_ptr<const Tls> tls;  // null without TLS, which no reload changes
  };

  explicit Daemon(Setup setup);

  // As they were at the start.
  const Settings& settings() const { return setup_.settings; }

  clusters::MappedTiles& mapped_tiles() { return mapped_tiles_; }
  stream::Engine& engine() { return engine_; }
  Monitor& monitor() { return monitor_; }
  OpenCalls& open_calls() { return open_calls_; }

  std::shared_ptr<const Reloadable> current() const;
  std::shared_ptr<const Tls> tls() const { return current()->tls; }
  Catalog catalog(const Datasets& datasets);

  // Reads the tokens and the certificate again, whatever else is wrong, and the datasets if nothing
  // is. Logs the outcome. One thread at a time may call it.
  void reload(const Settings::Flags& flags);
  bool last_reload_failed() const { return last_reload_failed_; }

  // Ends all streams, present and future.
  void drain();
  bool is_stopping() const { return draining_; }
  bool is_ready() const { return !draining_ && root_watch_.has_data(); }

 private:
  Access reload_access(const Settings::Flags& flags, std::vector<std::string>& faults);
  std::shared_ptr<const Tls> reload_tls(std::vector<std::string>& faults) const;

  const Setup setup_;
  Settings access_settings_;  // as at the start, but with the token files of the last reload
  OpenCalls open_calls_;
  DiskCache disk_cache_;
  remote::UrlStorage storage_;
  clusters::MappedTiles mapped_tiles_;
  stream::Engine engine_;
  Monitor monitor_;
  RootWatch root_watch_;
  mutable std::mutex mutex_;  // guards `current_`
  std::shared_ptr<const Reloadable> current_;
  std::atomic<bool> last_reload_failed_ = false;
  std::atomic<bool> draining_ = false;
};

}  // namespace sparsefeed::server
