#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <cstdio>

#include "server/cli/commands.h"
#include "server/cli/offline/command_line.h"
#include "server/cli/setting_flags.h"

namespace sparsefeed::server {
namespace {

void add_settings(CLI::App& command, Settings::Flags& flags, bool only_disk_cache = false) {
  command.add_option("--config", flags.config_file, "A TOML file of settings and datasets")
      ->check([](const std::string& path) { return path.empty() ? "it is empty" : ""; })
      ->type_name("FILE");
  for (const Settings::Key& key : Settings::keys()) {
    if (key.is_of_disk_cache || !only_disk_cache) add_setting(command, key, flags);
  }
  command.footer(
      "Each flag is also a key of the file and a variable: --cache-size is cache_size and\n"
      "SPARSEFEED_CACHE_SIZE. Flags override variables, which override the file.");
}

void add_serve(CLI::App& app, ServeOptions& options) {
  CLI::App& command = *app.add_subcommand("serve", "Serve batches over gRPC");
  add_settings(command, options.flags);
  // Only `join` gives this flag, so it is not in the help.
  command.add_option("--private", options.private_folder)->group("");
  command.callback([&] { serve(options); });

  CLI::App& config =
      *app.add_subcommand("config", "Check the settings that serve would have, and print them");
  add_settings(config, options.flags);
  config.callback([&] { print_config(options.flags); });
}

void add_cache_commands(CLI::App& app, CacheOptions& options) {
  using Action = CacheOptions::Action;
  CLI::App& parent =
      *app.add_subcommand("cache", "List, fill or clear the disk cache")->require_subcommand(1);
  const auto add = [&](const char* name, const char* help, Action action) -> CLI::App& {
    CLI::App& command = *parent.add_subcommand(name, help);
    add_settings(command, options.flags, true);
    return *command.callback([&options, action] {
      options.action = action;
      cache(options);
    });
  };
  add("list", "Show what it holds, most recently used first", Action::kList);
  CLI::App& fill =
      add("fill", "Fetch and unpack files now, so that no stream has to wait", Action::kFill);
  fill.add_option("FILES", options.files, "Files, folders, globs or URLs")
      ->required()
      ->type_name("")
      ->default_str("");
  fill.add_option("--format", options.format, "Their format, where it cannot be told")
      ->type_name("NAME");
  add("clear", "Remove all that no running stream reads", Action::kClear);
}

void add_token_commands(CLI::App& app, TokenOptions& options) {
  CLI::App& command =
      *app.add_subcommand("token", "Let other users and machines in")
           ->require_subcommand(1)
           ->add_subcommand("add", "Print a token file, which is all that a client needs");
  command.add_option("NAME", options.name, "Whose it is; a name that has one gets it again")
      ->required()
      ->type_name("");
  command
      .add_option("--dir", options.folder,
                  "The folder of the server's token lists and certificate, made if need be")
      ->required()
      ->type_name("DIR")
      ->default_str("");
  CLI::Option* admin = command.add_flag_callback(
      "--admin", [&] { options.role = Role::kAdmin; },
      "The token may also change the server, and stop anyone's streams");
  command
      .add_flag_callback(
          "--metrics", [&] { options.role = Role::kMetrics; },
          "The token is for Prometheus, and reads nothing but /metrics")
      ->excludes(admin);
  command.callback([&] { token_add(options); });
}

void add_credentials(CLI::App& command, RemoteOptions& remote) {
  const auto add_file = [&](const char* flag, std::string& file, const char* what) {
    command.add_option(flag, file, what)->type_name("FILE");
  };
  add_file("--token-file", remote.token_file,
           "The token; by default SPARSEFEED_TOKEN_FILE, and so on");
  add_file("--tls-ca-file", remote.tls_ca_file, "Use TLS, and trust these authorities");
  add_file("--tls-cert-file", remote.tls_cert_file, "A client certificate");
  add_file("--tls-key-file", remote.tls_key_file, "Its private key");
  command.add_flag("--plaintext", remote.plaintext,
                   "Send the token without TLS, where a proxy or mesh does the encrypting");
}

CLI::App& add_remote(CLI::App& app, const char* name, const char* help, RemoteOptions& remote) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option("ADDRESS", remote.address,
                  fmt::format("By default SPARSEFEED_ADDRESS, or {}", kDefaultAddress))
      ->type_name("");
  add_credentials(command, remote);
  return command;
}

void add_stop(CLI::App& app, StopOptions& options) {
  CLI::App& command = *app.add_subcommand("stop", "End streams on a running server");
  const auto take_word = [&](const std::string& word) {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (error == std::errc() && end == word.data() + word.size()) {
      options.numbers.push_back(number);
    } else if (word.find(':') != std::string::npos && options.remote.address.empty()) {
      options.remote.address = word;
    } else {
      throw CLI::ValidationError(quote(word) +
                                 " is not a stream's number; a name goes after --job or --user");
    }
  };
  command.add_option("STREAMS")
      ->description(
          "Numbers from `sparsefeed status`, and the server's address as for that command")
      ->type_name("")
      ->each(take_word)
      ->expected(0, -1)
      ->take_all()
      ->allow_extra_args();
  command.add_option("--user", options.user, "Only this user's; others' take an admin token")
      ->type_name("NAME")
      ->default_str("");
  command.add_option("--job", options.job, "Only those with this label")
      ->type_name("LABEL")
      ->default_str("");
  add_credentials(command, options.remote);
  command.callback([&] { stop_streams(options); });
}

void add_remote_commands(CLI::App& app, KernelsOptions& options) {
  add_remote(app, "status", "Show what a running server is doing", options.remote).callback([&] {
    print_status(options.remote);
  });

  CLI::App& command = add_remote(app, "kernels", "List a running server's handlers, or switch some",
                                 options.remote);
  const auto add_switch = [&](const char* flag, std::vector<std::string>& names) {
    command.add_option(flag, names, "It needs an admin token")
        ->type_name("CHAIN/HANDLER")
        ->allow_extra_args(false)
        ->default_str("");
  };
  add_switch("--disable", options.disable);
  add_switch("--enable", options.enable);
  command.callback([&] { kernels(options); });
}

void add_probe(CLI::App& app, std::string& address) {
  CLI::App& command =
      *app.add_subcommand("probe", "Succeed if a server is ready; for health checks");
  command.add_option("ADDRESS", address, "Its HTTP port; by default the configured one")
      ->type_name("");
  command.callback([&] { probe(address); });
}

// Only the clients run this command, so it is not in the help.
void add_join(CLI::App& app, JoinOptions& options) {
  CLI::App& command = *app.add_subcommand("join")->group("");
  command.add_option("--job", options.job);
  command.add_option("SERVE_ARGUMENTS", options.serve_arguments);
  command.callback([&] { join(options); });
}

void add_nnue_install(CLI::App& app, NnueInstallOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "nnue-install", "Make a checkout of nnue-pytorch load its data through sparsefeed");
  command.add_option("CHECKOUT", options.checkout, "The folder with train.py")
      ->required()
      ->type_name("");
  command.add_flag("--undo", options.undo, "Put the trainer's own loader back");
  command.callback([&] { nnue_install(options); });
}

int run(int argc, char** argv) {
  CLI::App app("A training-data server for chess networks and point-cloud models", "sparsefeed");
  app.set_version_flag("--version", SPARSEFEED_VERSION);
  app.option_defaults()->always_capture_default();
  app.require_subcommand(1);
  ServeOptions serve_options;
  CacheOptions cache_options;
  TokenOptions token_options;
  KernelsOptions remote_options;
  StopOptions stop_options;
  std::string probe_address;
  JoinOptions join_options;
  NnueInstallOptions install_options;
  add_serve(app, serve_options);
  add_cache_commands(app, cache_options);
  add_token_commands(app, token_options);
  add_remote_commands(app, remote_options);
  add_stop(app, stop_options);
  add_probe(app, probe_address);
  add_join(app, join_options);
  add_nnue_install(app, install_options);
  add_offline_commands(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return 0;
}

}  // namespace
}  // namespace sparsefeed::server

int main(int argc, char** argv) {
  // Process 1, as in a container, gets only the signals that it handles.
  if (::getpid() == 1) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP})
      std::signal(signal, [](int number) { ::_exit(128 + number); });
  }
  try {
    return sparsefeed::server::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sparsefeed: %s\n", error.what());
    return 1;
  }
}
