#include "server/cli/offline/command_line.h"

#include "server/cli/offline/commands.h"
#include "server/cli/setting_flags.h"

namespace sparsefeed::server {
namespace {

void add_interpretation(CLI::App& command, formats::Interpretation& how) {
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    command.add_option(flag, value, help)->type_name(type)->group("How the files are read");
  };
  add("--format", how.format, "FORMAT", "Their format, if it cannot be told");
  add("--pawn", how.pawn, "X", "What a pawn is in their scores");
  add("--score-scale", how.score_scale, "X", "Multiply scores by this, after the filter");
  const auto add_view = [&](const std::string& label, std::optional<formats::View>& view) {
    command
        .add_option_function<std::string>(
            "--" + label + "-view",
            [label, &view](const std::string& name) { view = formats::parse_view(label, name); },
            "Whose " + label + " it is, where the format leaves that open")
        ->check(CLI::IsMember({"white", "side_to_move"}))
        ->group("How the files are read");
  };
  add_view("score", how.score_view);
  add_view("result", how.result_view);
  command.add_flag("--round-results", how.round_results, "Round results such as 0.73")
      ->group("How the files are read");
  add("--fill-move", how.fill.move, "0000", "Stands in for a missing move");
  add("--fill-score", how.fill.score, "N", "Stands in for a missing score");
  add("--fill-ply", how.fill.ply, "N", "Stands in for a missing ply");
  add("--fill-result", how.fill.result, "-1|0|1", "Stands in for a missing result");
}

constexpr const char* kCacheGroup = "For URLs";

void add_cache(CLI::App& command, Settings::Flags& flags) {
  for (const Settings::Key& key : Settings::keys()) {
    if (key.is_of_disk_cache) add_setting(command, key, flags)->group(kCacheGroup);
  }
}

void add_reading(CLI::App& command, ReadingOptions& options, const char* files_help) {
  command.add_option("FILE", options.files, files_help)->required()->type_name("")->default_str("");
  command.add_option("--workers", options.workers, "Threads; by default one for each usable CPU")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N")
      ->default_str("");
  add_interpretation(command, options.interpretation);
  add_cache(command, options.cache);
}

void add_selection(CLI::App& command, SelectionOptions& options) {
  command
      .add_option_function<std::string>(
          "--keep", [&options](const std::string& text) { options.keep = text; },
          "Which positions to keep, such as 'ply >= 16 and not in_check'")
      ->type_name("EXPRESSION");
  command
      .add_option("--filter", options.filter,
                  "All of nnue-pytorch's rules: `default`, or changes to them as NAME=VALUE,...")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("SETTINGS")
      ->default_str("");
  command.add_option("--convention", options.convention, "Whose filter: nnue-2026 or nnue-2025")
      ->type_name("NAME");
  command.add_option("--seed", options.seed, "Of the random draws")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->type_name("N");
  command.add_option("--on-damage", options.on_damage, "Stop at damage, or skip it with a warning")
      ->check(CLI::IsMember({"error", "warn"}));
}

void add_inspect(CLI::App& app, InspectOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "inspect", "Show what position or HDF5 files hold, and what a filter does to them");
  add_reading(command, options, "Files, globs, folders, URLs, or -");
  add_selection(command, options);
  command.add_flag("--json", options.json, "Print JSON");
  command.callback([&] { inspect(options); });
}

void add_validate(CLI::App& app, ReadingOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "validate", "List every fault in position or HDF5 files, and fail if there is one");
  add_reading(command, options, "Files, globs, folders, URLs, or -");
  command.callback([&] {
    if (!validate(options)) throw std::runtime_error("the files have faults");
  });
}

void check_job_flags(const CLI::App& command, const ExportOptions& options) {
  const std::filesystem::path job = options.files[0];
  if (options.files.size() > 1 || job.extension() != ".toml" || job.stem().string()[0] == '.')
    throw CLI::ValidationError("Give one JOB.toml, or files and --output FILE");
  for (const CLI::Option* given : command.parse_order()) {
    if (given->get_group() == kCacheGroup) continue;
    const std::string name = given->get_name();
    if (name != "FILE" && name != "--workers" && name != "--force" && name != "--continue")
      throw CLI::ValidationError(name + " goes with --output; a job has its settings in its file");
  }
}

void add_export(CLI::App& app, ExportOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "export", "Convert, filter, mix, split and shuffle position files into new ones");
  add_reading(command, options, "JOB.toml; or with --output, files, globs, folders, URLs, or -");
  CLI::Option* output =
      command.add_option("--output", options.output, "The one file to write, or -")
          ->type_name("FILE")
          ->default_str("");
  command.add_option("--to", options.to, "Its format, unless its extension says so")
      ->type_name("FORMAT");
  add_selection(command, options);
  command.add_flag("--shuffle", options.shuffle, "Write them in random order");
  command.add_option("--positions", options.positions, "Write at most this many")
      ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""))
      ->type_name("N");
  CLI::Option* force =
      command.add_flag("--force", options.force, "Replace the output, or start the job over");
  command.add_flag("--continue", options.pick_up, "Pick the job up where it stopped")
      ->excludes(force, output);
  command.callback([&] {
    if (options.output.empty()) check_job_flags(command, options);
    export_positions(options);
  });
}

void add_dump(CLI::App& app, DumpOptions& options) {
  CLI::App& command =
      *app.add_subcommand("dump", "Print a line per position: FEN, move, score, ply, result");
  command.add_option("FILE", options.file, "A position file, its URL, or -")
      ->required()
      ->type_name("");
  add_selection(command, options);
  command.add_flag("--origins", options.origins,
                   "Add each position's block, and its entry number there");
  add_interpretation(command, options.interpretation);
  add_cache(command, options.cache);
  command.callback([&] { dump(options); });
}

void add_sample(CLI::App& app, SampleOptions& options) {
  CLI::App& command = *app.add_subcommand("sample", "Write seeded sample data to try things on");
  command.add_option("DIR", options.folder, "Where games-N.binpack and tile-N.h5 go")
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
  command.add_flag("--force", options.force, "Replace other files of those names");
  command.callback([&] { sample(options); });
}

}  // namespace

void add_offline_commands(CLI::App& app) {
  static DumpOptions dump_options;
  static SampleOptions sample_options;
  static InspectOptions inspect_options;
  static ReadingOptions validate_options;
  static ExportOptions export_options;
  add_inspect(app, inspect_options);
  add_validate(app, validate_options);
  add_export(app, export_options);
  add_dump(app, dump_options);
  add_sample(app, sample_options);
}

}  // namespace sparsefeed::server
