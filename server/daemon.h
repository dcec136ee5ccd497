#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/roots.h"
#include "server/access.h"
#include "server/monitor/monitor.h"
#include "server/settings.h"
#include "server/tls.h"
#include "stream/engine.h"

namespace sparsefeed::server {

// Settings with all that they name read and checked. Nothing listens yet.
struct Setup {
  // Throws for whatever would keep a server from starting, but for an address in use.
  Setup(Settings given, Roots::Symlinks symlinks);

  Settings settings;
  Access access;
  std::optional<Tls> tls;
  Roots roots;
};

// What the gRPC side and the HTTP side share. Thread-safe.
class Daemon {
 public:
  // The part that a reload replaces, as a whole or not at all.
  struct Reloadable {
    Access access;
    Datasets datasets;
  };

  explicit Daemon(Setup setup);

  // As it was at the start.
  const Settings& settings() const { return setup_.settings; }
  const std::optional<Tls>& tls() const { return setup_.tls; }
  const Roots& roots() const { return setup_.roots; }
  stream::Engine& engine() { return engine_; }
  Monitor& monitor() { return monitor_; }

  std::shared_ptr<const Reloadable> current() const;

  // Logs how it went.
  void reload(const Settings::Flags& flags);
  bool last_reload_failed() const { return last_reload_failed_; }

  // Ends all streams, present and future.
  void drain();
  bool is_ready() const { return !draining_; }

 private:
  const Setup setup_;
  stream::Engine engine_;
  Monitor monitor_;
  mutable std::mutex mutex_;  // guards `current_`
  std::shared_ptr<const Reloadable> current_;
  std::atomic<bool> last_reload_failed_ = false;
  std::atomic<bool> draining_ = false;
};

}  // namespace sparsefeed::server
