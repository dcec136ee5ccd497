#include <CLI/CLI.hpp>
#include <cstdio>

#include "server/commands/commands.h"
#include "server/tools/command_line.h"

namespace sparsefeed::server {
namespace {

void add_serve(CLI::App& app, ServeOptions& options) {
  CLI::App& command = *app.add_subcommand("serve", "Serve batches over gRPC");
  command
      .add_option("--root", options.roots, "A folder that clients may read; give it once for each")
      ->required()
      ->type_name("DIR");
  CLI::Option* listen =
      command
          .add_option("--listen", options.listen, "HOST:PORT or unix:PATH; port 0 picks a free one")
          ->type_name("ADDRESS");
  command.add_flag("--insecure", options.insecure,
                   "Allow an address that other machines can reach");
  command.add_option("--workers", options.engine.workers, "Threads that decode and build batches")
      ->type_name("N");
  command
      .add_option("--memory", options.engine.memory_bytes,
                  "The budget for windows and batches, such as 8GiB")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE")
      ->default_str(fmt::format("{}MiB", options.engine.memory_bytes >> 20));
  command
      .add_option("--max-streams", options.engine.max_streams,
                  "Streams and calls that may be open at once")
      ->type_name("N");
  command
      .add_option("--keepalive", options.keepalive_seconds, "Ping a silent client after this long")
      ->check(CLI::Range(0.1, 86400.0).description(""))
      ->type_name("SECONDS");
  command.add_option("--log-level", options.log_level, "What goes to standard error")
      ->check(CLI::IsMember({"info", "warn", "error"}));
  // For `join`, so not in the help.
  command.add_option("--private", options.private_folder)->excludes(listen)->group("");
  command.callback([&] { serve(options); });
}

// For the clients' own use, so not in the help.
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
  JoinOptions join_options;
  NnueInstallOptions install_options;
  add_serve(app, serve_options);
  add_join(app, join_options);
  add_nnue_install(app, install_options);
  add_tools(app);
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
  try {
    return sparsefeed::server::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sparsefeed: %s\n", error.what());
    return 1;
  }
}
