#include "server/settings/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <climits>
#include <cmath>
#include <functional>

#include "base/nearest.h"
#include "base/url_text.h"
#include "config/toml_file.h"
#include "server/settings/address.h"
#include "server/settings/token_folder.h"

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;
using config::toml_string;
using config::Value;

constexpr std::string_view kPrefix = "SPARSEFEED_";
constexpr std::string_view kNone = R"("__none__")";

// How one key is read and printed.
struct Rule {
  std::string name;
  std::string type;
  std::string help;
  std::function<void(const Value&, Settings&)> read;
  std::function<std::string(const Settings&)> show;  // as TOML
};

fs::path absolute_path(const Value& value) { return fs::absolute(value.path()); }

void add_root(const Value& value, Settings& to) {
  if (is_url(value.text())) {
    to.remote_roots.push_back(value.blame([&] { return remote::Url::parse_root(value.text()); }));
  } else {
    to.roots.push_back(absolute_path(value));
  }
}

Address read_address(const Value& value) {
  const std::string& text = value.text();
  return value.blame([&] { return Address(text); });
}

std::string toml_size(uint64_t bytes) {
  return bytes % (1 << 20) == 0 ? fmt::format("\"{}MiB\"", bytes >> 20) : std::to_string(bytes);
}

Rule file_rule(const char* name, const char* help, fs::path Settings::* file) {
  return {name, "FILE", help,
          [file](const Value& value, Settings& to) { to.*file = absolute_path(value); },
          [file](const Settings& from) {
            return (from.*file).empty() ? std::string(kNone) : toml_string((from.*file).string());
          }};
}

template <class Enum>
Rule choice_rule(const char* name, const char* type, const char* help, const config::Names& names,
                 Enum Settings::* member) {
  return {
      name, type, help,
      [=](const Value& value, Settings& to) {
        to.*member = static_cast<Enum>(value.choice(names));
      },
      [=](const Settings& from) { return toml_string(names[static_cast<size_t>(from.*member)]); }};
}

const std::vector<Rule>& rules() {
  static const std::vector<Rule> all = {
      {"roots", "DIR|URL", "A folder, bucket or repository that clients may read; once for each",
       [](const Value& value, Settings& to) {
         for (const Value& root : value.one_or_more()) add_root(root, to);
       },
       [](const Settings& from) {
         std::string list;
         for (const fs::path& root : from.roots)
           list += (list.empty() ? "" : ", ") + toml_string(root.string());
         for (const remote::Url& root : from.remote_roots)
           list += (list.empty() ? "" : ", ") + toml_string(root.text());
         return "[" + list + "]";
       }},
      {"listen", "ADDRESS", "For gRPC: HOST:PORT or unix:PATH; port 0 picks a free one",
       [](const Value& value, Settings& to) { to.listen = read_address(value).to_string(); },
       [](const Settings& from) { return toml_string(from.listen); }},
      {"http_listen", "HOST:PORT", "For the status page, metrics and probes; __none__ for off",
       [](const Value& value, Settings& to) {
         if (read_address(value).is_socket()) value.refuse("must be HOST:PORT");
         to.http_listen = value.text();
       },
       [](const Settings& from) {
         return from.http_listen ? toml_string(*from.http_listen) : std::string(kNone);
       }},
      {"insecure", "",
       "Without tokens or client certificates, let in anyone and not only this user",
       [](const Value& value, Settings& to) { to.insecure = value.boolean(); },
       [](const Settings& from) { return fmt::format("{}", from.insecure); }},
      {"workers", "N", "Threads that decode and build batches",
       [](const Value& value, Settings& to) {
         to.engine.workers = static_cast<int>(value.integer(INT_MIN, INT_MAX));
       },
       [](const Settings& from) { return std::to_string(from.engine.workers); }},
      {"memory", "SIZE", "The budget for windows and batches, such as 8GiB",
       [](const Value& value, Settings& to) { to.engine.memory_bytes = value.size(); },
       [](const Settings& from) { return toml_size(from.engine.memory_bytes); }},
      {"shared_memory", "SIZE", "For clients on this machine, 16MiB each; 0 sends all through gRPC",
       [](const Value& value, Settings& to) { to.given_shared_memory = value.size(); },
       [](const Settings& from) { return toml_size(from.shared_memory()); }},
      {"cache_dir", "DIR", "Where remote files are kept, and large compressed ones unpacked",
       [](const Value& value, Settings& to) { to.disk_cache.folder = absolute_path(value); },
       [](const Settings& from) {
         const fs::path& folder = from.disk_cache.folder;
         return folder.empty() ? std::string(kNone) : toml_string(folder.string());
       }},
      {"cache_size", "SIZE", "The most that it may hold; by default half of its disk's room",
       [](const Value& value, Settings& to) { to.disk_cache.size = value.size(); },
       [](const Settings& from) {
         return from.disk_cache.size ? toml_size(*from.disk_cache.size) : std::string(kNone);
       }},
      {"fetch_connections", "N", "Connections over which a stream's remote files are fetched",
       [](const Value& value, Settings& to) {
         to.fetch.connections = value.integer(1, remote::FetchOptions::kMostConnections);
       },
       [](const Settings& from) { return std::to_string(from.fetch.connections); }},
      {"fetch_timeout", "SECONDS", "Ask again when a service has been silent for this long",
       [](const Value& value, Settings& to) {
         to.fetch.timeout = std::chrono::duration<double>(value.number(0.1, 3600));
       },
       [](const Settings& from) { return fmt::format("{}", from.fetch.timeout.count()); }},
      {"max_streams", "N", "Streams and calls that may be open at once",
       [](const Value& value, Settings& to) { to.engine.max_streams = value.integer(1, INT_MAX); },
       [](const Settings& from) { return std::to_string(from.engine.max_streams); }},
      {"keepalive", "SECONDS", "Ping a silent client after this long",
       [](const Value& value, Settings& to) { to.keepalive_seconds = value.number(0.1, 86400); },
       [](const Settings& from) { return fmt::format("{}", from.keepalive_seconds); }},
      {"idle_after", "SECONDS", "A stream that is not read for this long gives back its memory",
       [](const Value& value, Settings& to) {
         to.engine.idle_time = std::chrono::milliseconds(std::llround(1000 * value.number(1, 1e9)));
       },
       [](const Settings& from) {
         return fmt::format("{}", std::chrono::duration<double>(from.engine.idle_time).count());
       }},
      choice_rule("log_level", "LEVEL", "info, warn or error", {"info", "warn", "error"},
                  &Settings::log_level),
      choice_rule("log_format", "FORMAT", "text or json", {"text", "json"}, &Settings::log_format),
      file_rule("client_tokens_file", "Tokens, one a line, of which clients must send one",
                &Settings::client_tokens_file),
      file_rule("admin_tokens_file", "Tokens that may also change the server",
                &Settings::admin_tokens_file),
      file_rule("metrics_tokens_file", "Tokens that read nothing but /metrics",
                &Settings::metrics_tokens_file),
      file_rule("server_cert_file", "Use TLS, with this certificate chain",
                &Settings::server_cert_file),
      file_rule("server_key_file", "The certificate's private key", &Settings::server_key_file),
      file_rule("client_ca_file", "Clients must have a certificate from one of these authorities",
                &Settings::client_ca_file),
      {"plaintext", "", "Take tokens without TLS, behind a proxy or mesh that does the encrypting",
       [](const Value& value, Settings& to) { to.plaintext = value.boolean(); },
       [](const Settings& from) { return fmt::format("{}", from.plaintext); }},
  };
  return all;
}

std::string flag_for(std::string key) {
  std::ranges::replace(key, '_', '-');
  return key == "roots" ? "--root" : "--" + key;
}

std::string variable_for(std::string key) {
  for (char& letter : key) letter = static_cast<char>(std::toupper(letter));
  return std::string(kPrefix) + key;
}

using Variables = std::map<std::string, std::string>;

// Compose and Kubernetes write an empty variable where they mean none.
Variables our_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (text.starts_with(kPrefix) && equals < text.size() - 1)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

// Unknown variables are not errors: the clients have their own, and Kubernetes adds some for each
// Service.
void warn_of_misspellings(const Variables& variables, std::vector<std::string>& warnings) {
  std::vector<std::string> known = {variable_for("config")};
  for (const Rule& rule : rules()) known.push_back(variable_for(rule.name));
  for (const auto& [name, value] : variables) {
    const auto meant = nearest(name, {known.begin(), known.end()}, 2);
    if (meant && *meant != name)
      warnings.push_back(fmt::format("{} is ignored; did you mean {}?", name, *meant));
  }
}

std::optional<Value> read_file(const Settings::Flags& flags, const Variables& variables,
                               Settings& settings) {
  std::string path = flags.config_file;
  const auto named = variables.find(variable_for("config"));
  if (path.empty() && named != variables.end()) path = named->second;
  if (path.empty() || Value(path, {}).is_none()) return std::nullopt;
  settings.config_file = fs::absolute(path);
  return config::read_toml(path);
}

void require_known_keys(const Value& file) {
  config::Names names = {"datasets"};
  for (const Rule& rule : rules()) names.push_back(rule.name);
  file.table(names);
}

// What was given for a key, weakest first.
std::vector<Value> layers_of(const std::string& key, const std::optional<Value>& file,
                             const Variables& variables, const Settings::Flags& flags) {
  std::vector<Value> layers;
  if (file) {
    const auto& [keys, values] = file->entries();
    const auto found = std::ranges::find(keys, key);
    if (found != keys.end()) layers.push_back(values[found - keys.begin()]);
  }
  if (const auto found = variables.find(variable_for(key)); found != variables.end())
    layers.emplace_back(Value::Untyped{found->second}, Value::Origin{found->first});
  if (const auto found = flags.values.find(key); found != flags.values.end()) {
    const Value::Origin origin{flag_for(key)};
    Value::List list;
    for (const std::string& text : found->second)
      list.items.emplace_back(Value::Untyped{text}, origin);
    const bool as_list = key == "roots" && !list.items.back().is_none();
    layers.push_back(as_list ? Value(list, origin) : list.items.back());
  }
  return layers;
}

void apply(const Rule& rule, const Value& value, Settings& settings) {
  settings.origins[rule.name] = value.origin().place;
  if (value.is_none()) return;
  rule.read(value, settings);
  value.blame([&] { settings.engine.validate(); });
}

// A secret is often given in place of its path, so this error leaves the path out.
void require_readable(const Settings& settings, const char* key, const fs::path& file) {
  if (!file.empty() && ::access(file.c_str(), R_OK) != 0)
    fail_errno(errno, settings.origins.at(key), fmt::format("cannot open the {}", key));
}

void require_readable_tokens(const Settings& settings) {
  require_readable(settings, "client_tokens_file", settings.client_tokens_file);
  require_readable(settings, "admin_tokens_file", settings.admin_tokens_file);
  require_readable(settings, "metrics_tokens_file", settings.metrics_tokens_file);
}

// What `token add` has left beside a token list, or else beside the file of settings, is the
// default. So tokens and TLS take no further setting.
void take_token_folder(Settings& settings) {
  const fs::path named = !settings.client_tokens_file.empty()  ? settings.client_tokens_file
                         : !settings.admin_tokens_file.empty() ? settings.admin_tokens_file
                                                               : settings.config_file;
  if (named.empty() || !is_in_token_folder(named)) return;
  const fs::path folder = named.parent_path();
  const auto take = [&](const char* key, fs::path& file, const char* name) {
    if (settings.origins.emplace(key, "found in " + folder.string()).second) file = folder / name;
  };
  take("client_tokens_file", settings.client_tokens_file, kClientTokensName);
  if (fs::exists(folder / kAdminTokensName))
    take("admin_tokens_file", settings.admin_tokens_file, kAdminTokensName);
  if (fs::exists(folder / kMetricsTokensName))
    take("metrics_tokens_file", settings.metrics_tokens_file, kMetricsTokensName);
  if (settings.plaintext || settings.origins.contains("server_cert_file")) return;
  take("server_cert_file", settings.server_cert_file, kCertificateName);
  take("server_key_file", settings.server_key_file, kKeyName);
}

bool names_tokens(const Rule& rule) { return rule.name.ends_with("_tokens_file"); }

bool is_of_disk_cache(const Rule& rule) {
  return rule.name.starts_with("cache_") || rule.name.starts_with("fetch_");
}

Variables variables_for(const Settings::Flags& flags) {
  Variables variables = our_variables();
  std::erase_if(variables, [&](const auto& variable) {
    return !flags.use_environment && std::ranges::none_of(rules(), [&](const Rule& rule) {
      return is_of_disk_cache(rule) && variable.first == variable_for(rule.name);
    });
  });
  return variables;
}

// Only the chosen keys, whatever is wrong with the others.
Settings load_some(const Settings::Flags& flags, bool (*is_chosen)(const Rule&)) {
  const Variables variables = variables_for(flags);
  Settings settings;
  const std::optional<Value> file = read_file(flags, variables, settings);
  for (const Rule& rule : rules()) {
    if (!is_chosen(rule)) continue;
    const std::vector<Value> layers = layers_of(rule.name, file, variables, flags);
    if (!layers.empty()) apply(rule, layers.back(), settings);
  }
  return settings;
}

void require_consistent(const Settings& settings) {
  if (settings.roots.empty() && settings.remote_roots.empty()) {
    fail(ErrorKind::kInvalidArgument,
         "there is no folder to serve; give --root, SPARSEFEED_ROOTS, or roots in a --config file");
  }
  if (settings.server_cert_file.empty() != settings.server_key_file.empty())
    fail(ErrorKind::kInvalidArgument, "TLS needs both server_cert_file and server_key_file");
  if (!settings.client_ca_file.empty() && settings.server_cert_file.empty())
    fail(ErrorKind::kInvalidArgument, "client_ca_file needs server_cert_file and server_key_file");
  if (settings.plaintext && !settings.server_cert_file.empty())
    fail(ErrorKind::kInvalidArgument, "plaintext means no TLS; leave out it or server_cert_file");
}

}  // namespace

std::vector<Settings::Key> Settings::keys() {
  std::vector<Key> keys;
  for (const Rule& rule : rules())
    keys.push_back({rule.name, flag_for(rule.name), rule.type, rule.help, rule.name == "roots",
                    is_of_disk_cache(rule)});
  return keys;
}

uint64_t Settings::shared_memory() const {
  return given_shared_memory.value_or(engine.memory_bytes / 16 >> 20 << 20);
}

Settings Settings::load(const Flags& flags) {
  const Variables variables = variables_for(flags);
  Settings settings;
  const std::optional<Value> file = read_file(flags, variables, settings);
  if (file) require_known_keys(*file);
  warn_of_misspellings(variables, settings.warnings);
  for (const Rule& rule : rules()) {
    const std::vector<Value> layers = layers_of(rule.name, file, variables, flags);
    // What is overridden must be right too, for the day when it no longer is.
    Settings overridden;
    for (const Value& value : layers)
      apply(rule, value, &value == &layers.back() ? settings : overridden);
  }
  // A server on another port is likely one of several, which could not share an HTTP port.
  const Address address(settings.listen);
  if (!settings.origins.contains("http_listen") &&
      address.port() == Address(kDefaultAddress).port())
    settings.http_listen = address.with_port(Address(kDefaultHttpAddress).port()).to_string();
  for (const Value& datasets : layers_of("datasets", file, {}, {})) {
    if (!datasets.is_none()) settings.datasets = read_datasets(datasets);
  }
  take_token_folder(settings);
  require_consistent(settings);
  require_readable_tokens(settings);
  require_readable(settings, "server_key_file", settings.server_key_file);
  return settings;
}

Settings Settings::load_disk_cache(const Flags& flags) {
  return load_some(flags, is_of_disk_cache);
}

Settings Settings::load_token_files(const Flags& flags) {
  Settings settings = load_some(flags, names_tokens);
  take_token_folder(settings);
  require_readable_tokens(settings);
  return settings;
}

std::string Settings::to_toml() const {
  std::string text;
  for (const Rule& rule : rules()) {
    const auto origin = origins.find(rule.name);
    text += fmt::format("{:<48}  # {}\n", rule.name + " = " + rule.show(*this),
                        origin == origins.end() ? "default" : origin->second);
  }
  for (const auto& [name, dataset] : datasets) text += "\n" + dataset.toml;
  return text;
}

std::vector<std::string> Settings::needing_restart(const Settings& running) const {
  std::vector<std::string> changed;
  for (const Rule& rule : rules()) {
    if (!names_tokens(rule) && rule.show(*this) != rule.show(running)) changed.push_back(rule.name);
  }
  return changed;
}

}  // namespace sparsefeed::server
