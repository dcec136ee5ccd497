#include <CLI/CLI.hpp>
#include <cstdio>

#include "server/commands/commands.h"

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

void add_dump(CLI::App& app, DumpOptions& options) {
  CLI::App& command =
      *app.add_subcommand("dump", "Print a line per position: FEN, move, score, ply, result");
  command.add_option("FILE", options.file, "A binpack or bin file")->required()->type_name("");
  command.add_option("--on-damage", options.on_damage, "Stop at damage, or skip it with a warning")
      ->check(CLI::IsMember({"error", "warn"}));
  command.callback([&] { dump(options); });
}

void add_sample(CLI::App& app, SampleOptions& options) {
  CLI::App& command = *app.add_subcommand("sample", "Write seeded sample data to try things on");
  command
      .add_option("DIR", options.folder, "Where games-N.binpack and tile-N.h5 go, replacing any")
      ->required()
      ->type_name("");
  command.add_option("--games", options.games, "Self-play games in all")->type_name("N");
  command.add_option("--files", options.files, "Files to spread them over")
      ->check(CLI::Range(1, 100'000).description(""))
      ->type_name("N");
  command.add_option("--tiles", options.tiles, "Point-cloud tiles")
      ->check(CLI::Range(0, 100'000).description(""))
      ->type_name("N");
  command.add_option("--tile-points", options.tile_points, "Points in each tile")
      ->check(CLI::Range(1'000, 50'000'000).description(""))
      ->type_name("N");
  command.add_option("--seed", options.seed, "The same seed gives the same bytes")->type_name("N");
  command.callback([&] { sample(options); });
}

int run(int argc, char** argv) {
  CLI::App app("A training-data server for chess networks and point-cloud models", "sparsefeed");
  app.set_version_flag("--version", SPARSEFEED_VERSION);
  app.option_defaults()->always_capture_default();
  app.require_subcommand(1);
  ServeOptions serve_options;
  JoinOptions join_options;
  NnueInstallOptions install_options;
  DumpOptions dump_options;
  SampleOptions sample_options;
  add_serve(app, serve_options);
  add_join(app, join_options);
  add_nnue_install(app, install_options);
  add_dump(app, dump_options);
  add_sample(app, sample_options);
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
