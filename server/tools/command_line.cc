#include "server/tools/command_line.h"

#include "server/tools/tools.h"

namespace sparsefeed::server {
namespace {

void add_interpretation(CLI::App& command, formats::Interpretation& how) {
  using View = formats::Interpretation::ResultView;
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    command.add_option(flag, value, help)->type_name(type)->group("How the files are read");
  };
  add("--format", how.format, "FORMAT", "Their format, if it cannot be told");
  add("--score-scale", how.score_scale, "X", "Multiply scores by this");
  command
      .add_option_function<std::string>(
          "--result-view",
          [&](const std::string& name) {
            how.result_view = name == "white" ? View::kWhite : View::kSideToMove;
          },
          "Whose result it is, where the format leaves that open")
      ->check(CLI::IsMember({"white", "side_to_move"}))
      ->group("How the files are read");
  add("--fill-move", how.fill.move, "0000", "Stands in for a missing move");
  add("--fill-score", how.fill.score, "N", "Stands in for a missing score");
  add("--fill-ply", how.fill.ply, "N", "Stands in for a missing ply");
  add("--fill-result", how.fill.result, "-1|0|1", "Stands in for a missing result");
}

void add_dump(CLI::App& app, DumpOptions& options) {
  CLI::App& command =
      *app.add_subcommand("dump", "Print a line per position: FEN, move, score, ply, result");
  command.add_option("FILE", options.file, "A position file")->required()->type_name("");
  command.add_option("--on-damage", options.on_damage, "Stop at damage, or skip it with a warning")
      ->check(CLI::IsMember({"error", "warn"}));
  add_interpretation(command, options.interpretation);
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
