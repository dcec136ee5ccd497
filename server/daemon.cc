#include "server/daemon.h"

#include "server/address.h"
#include "server/log.h"

namespace sparsefeed::server {

Setup::Setup(Settings given, Roots::Symlinks symlinks)
    : settings(std::move(given)),
      access(settings),
      tls(Tls::read(settings)),
      roots(settings.roots, symlinks) {
  for (const std::string& address : {settings.listen, settings.http_listen.value_or("")}) {
    if (address.empty() || Address(address).is_local()) continue;
    if (access.is_open() && !settings.insecure) {
      fail(ErrorKind::kInvalidArgument,
           "anyone who can reach {} could use the server; give --client-tokens-file or "
           "--client-ca-file, or add --insecure to allow that",
           address);
    }
    if (access.needs_token() && !tls)
      settings.warnings.push_back("without TLS, tokens travel to " + address + " in clear");
  }
}

Daemon::Daemon(Setup setup)
    : setup_(std::move(setup)),
      engine_(setup_.settings.engine),
      monitor_(engine_),
      current_(std::make_shared<Reloadable>(Reloadable{setup_.access, setup_.settings.datasets})) {}

std::shared_ptr<const Daemon::Reloadable> Daemon::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

void Daemon::reload(const Settings::Flags& flags) {
  try {
    Settings fresh = Settings::load(flags);
    const std::vector<std::string> stale = fresh.needing_restart(settings());
    fresh.client_ca_file = settings().client_ca_file;
    const auto next =
        std::make_shared<Reloadable>(Reloadable{Access(fresh), std::move(fresh.datasets)});
    if (current()->access.needs_token() && !next->access.needs_token())
      fail(ErrorKind::kInvalidArgument,
           "client_tokens_file is gone; it takes a restart to do without");
    {
      const std::lock_guard lock(mutex_);
      current_ = next;
    }
    last_reload_failed_ = false;
    for (const std::string& key : stale) log::warn("{} has changed, which takes a restart", key);
    log::info("reloaded the tokens and {} dataset(s)", next->datasets.size());
  } catch (const std::exception& error) {
    last_reload_failed_ = true;
    log::error("the reload failed, and the old settings stay: {}", error.what());
  }
}

void Daemon::drain() {
  draining_ = true;
  engine_.drain(Error(ErrorKind::kUnavailable, "the server is stopping"));
}

}  // namespace sparsefeed::server
