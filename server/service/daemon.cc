#include "server/service/daemon.h"

#include <algorithm>

#include "server/base/log.h"
#include "server/settings/address.h"

namespace sparsefeed::server {
namespace {

Access faultless_access(const Settings& settings) {
  std::vector<std::string> faults;
  Access access(settings, faults);
  if (!faults.empty()) throw Error(ErrorKind::kInvalidArgument, faults.front());
  return access;
}

// Empty if only this machine can reach the server.
std::string exposed_address(const Settings& settings) {
  for (const std::string& address : {settings.listen, settings.http_listen.value_or("")}) {
    if (!address.empty() && !Address(address).is_local()) return address;
  }
  return "";
}

void require_encrypted_tokens(const Settings& settings) {
  if (settings.plaintext || !settings.server_cert_file.empty()) return;
  if (settings.client_tokens_file.empty() && settings.admin_tokens_file.empty() &&
      settings.metrics_tokens_file.empty())
    return;
  if (const std::string address = exposed_address(settings); !address.empty()) {
    fail(ErrorKind::kInvalidArgument,
         "tokens would travel to {} in the clear; `sparsefeed token add NAME --dir DIR` makes a "
         "certificate beside the token list. Or give --server-cert-file and --server-key-file, or "
         "--plaintext behind a proxy or mesh that does the encrypting",
         address);
  }
}

std::vector<std::filesystem::path> secrets_of(const Settings& settings) {
  return {settings.config_file,         settings.client_tokens_file, settings.admin_tokens_file,
          settings.metrics_tokens_file, settings.server_cert_file,   settings.server_key_file};
}

// A disk cache may hold copies of files from other daemons' roots, and so may the default one.
std::vector<std::filesystem::path> disk_caches_of(const Settings& settings) {
  return {CacheFolder::entries_in(settings.disk_cache.folder),
          CacheFolder::entries_in(DiskCache::Options::default_folder())};
}

}  // namespace

Setup::Setup(Settings given, Roots::Symlinks symlinks)
    : settings(std::move(given)),
      urls{.fetch = settings.fetch, .unpacks_first = true},
      access(faultless_access(settings)),
      tls(Tls::read(settings)),
      secrets(std::make_shared<SecretFiles>(disk_caches_of(settings))),
      roots(settings.roots, symlinks, secrets) {
  secrets->add(secrets_of(settings));
  if (symlinks == Roots::Symlinks::kConfined) urls.roots = settings.remote_roots;
  if (const std::string address = exposed_address(settings);
      access.goes_by_user() && !address.empty()) {
    fail(ErrorKind::kInvalidArgument,
         "anyone who can reach {} could use the server; make a token with `sparsefeed token add "
         "NAME --dir DIR` and give --client-tokens-file DIR/client-tokens, or add --insecure to "
         "allow that",
         address);
  }
  require_encrypted_tokens(settings);
}

Daemon::Daemon(Setup setup)
    : setup_(std::move(setup)),
      access_settings_(setup_.settings),
      disk_cache_(setup_.settings.disk_cache),
      storage_(setup_.roots, disk_cache_, setup_.urls),
      mapped_tiles_(setup_.settings.engine.memory_bytes / 32),
      engine_(setup_.settings.engine),
      monitor_(engine_),
      root_watch_(setup_.settings.roots),
      current_(std::make_shared<Reloadable>(
          Reloadable{setup_.access, setup_.settings.datasets,
                     setup_.tls ? std::make_shared<Tls>(*setup_.tls) : nullptr})) {}

std::shared_ptr<const Daemon::Reloadable> Daemon::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

// Where the settings cannot say which lists are meant, the ones in use are read again.
Access Daemon::reload_access(const Settings::Flags& flags, std::vector<std::string>& faults) {
  try {
    const Settings named = Settings::load_token_files(flags);
    setup_.secrets->add(secrets_of(named));
    if (current()->access.needs_token() && named.client_tokens_file.empty()) {
      fail(ErrorKind::kInvalidArgument,
           "client_tokens_file is gone; it takes a restart to do without");
    }
    // Otherwise the server's own user would be shut out, and the new token files would not work
    // yet.
    if (current()->access.goes_by_user() && !tls() && !settings().plaintext &&
        !named.server_cert_file.empty()) {
      fail(ErrorKind::kInvalidArgument, "the tokens in {} come with TLS, which takes a restart",
           named.server_cert_file.parent_path().string());
    }
    Settings next = access_settings_;
    next.client_tokens_file = named.client_tokens_file;
    next.admin_tokens_file = named.admin_tokens_file;
    next.metrics_tokens_file = named.metrics_tokens_file;
    // A server that takes tokens already has passed this check, which may ask DNS.
    if (access_settings_.client_tokens_file.empty()) require_encrypted_tokens(next);
    access_settings_ = std::move(next);
  } catch (const std::exception& error) {
    faults.emplace_back(error.what());
  }
  setup_.secrets->refresh();
  std::vector<std::string> list_faults;
  Access access(access_settings_, list_faults);
  for (const std::string& fault : list_faults) faults.push_back(fault + "; it admits nobody");
  return access;
}

std::shared_ptr<const Tls> Daemon::reload_tls(std::vector<std::string>& faults) const {
  try {
    if (std::optional<Tls> fresh = Tls::read(settings()); fresh && *fresh != *tls()) {
      log::info("new connections get the renewed certificates");
      return std::make_shared<Tls>(std::move(*fresh));
    }
  } catch (const std::exception& error) {
    faults.emplace_back(error.what());
  }
  return tls();
}

void Daemon::reload(const Settings::Flags& flags) {
  std::vector<std::string> faults;
  const auto next = std::make_shared<Reloadable>(
      Reloadable{reload_access(flags, faults), current()->datasets, reload_tls(faults)});
  try {
    Settings fresh = Settings::load(flags);
    setup_.secrets->add(secrets_of(fresh));
    for (const std::string& key : fresh.needing_restart(settings()))
      log::warn("{} has changed, which takes a restart", key);
    if (faults.empty()) next->datasets = std::move(fresh.datasets);
  } catch (const std::exception& error) {
    if (std::ranges::count(faults, error.what()) == 0) faults.emplace_back(error.what());
  }
  {
    const std::lock_guard lock(mutex_);
    current_ = next;
  }
  last_reload_failed_ = !faults.empty();
  if (faults.empty()) log::info("reloaded the tokens and {} dataset(s)", next->datasets.size());
  for (const std::string& fault : faults) {
    log::error("the reload failed, and the old settings stay, but the tokens were read again: {}",
               fault);
  }
}

Catalog Daemon::catalog(const Datasets& datasets) {
  return {storage_, disk_cache_, mapped_tiles_, datasets, settings().engine.memory_bytes};
}

void Daemon::drain() {
  draining_ = true;
  engine_.drain(Error(ErrorKind::kUnavailable, "the server is stopping"));
}

}  // namespace sparsefeed::server
