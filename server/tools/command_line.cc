#include "server/tools/command_line.h"

#include "server/tools/tools.h"

namespace sparsefeed::server {
namespace {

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

}  // namespace

void add_tools(CLI::App& app) {
  static DumpOptions dump_options;
  static SampleOptions sample_options;
  add_dump(app, dump_options);
  add_sample(app, sample_options);
}

}  // namespace sparsefeed::server
