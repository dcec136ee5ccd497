#include "offline/export/export.h"

#include <unistd.h>

#include "base/url_text.h"
#include "config/toml_file.h"
#include "offline/export/parts.h"
#include "offline/export/resolved.h"
#include "offline/findings.h"
#include "offline/paths.h"
#include "offline/run_folder.h"
#include "offline/summaries.h"
#include "storage/extensions.h"

namespace sparsefeed::offline {

// What a checkpoint holds. A change to these, or to their meaning, needs a new version.
constexpr int kCheckpointVersion = 1;
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stop, file, block, place, turn)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceReader::Cursor, taken, pass, taken_before_pass, in_block,
                                   stop, offset, done)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mixer::State, cursors, given, finished)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shuffler::State, spooled, dealt, batches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartState, mixer, shuffler, positions, bytes, losses, finished)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, entries, faults, first_faults, notes, fruitful_files,
                                   barren_files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExportState, parts, findings, warnings)

namespace {

namespace fs = std::filesystem;

Json describe(const Plan& plan, const Plan::OpenedSource& source) {
  Json result = {{"name", source.name}, {"share", source.share}, {"files", source.files.size()}};
  if (plan.job.split)
    result["split_by"] = to_string(source.is_split_by_game ? SplitBy::kGame : SplitBy::kBlock);
  return result;
}

Json report_of(const Plan& plan, const ExportState& state, std::span<const std::string> names) {
  Findings findings = plan.findings;
  findings.add(state.findings);
  Json report = {
      {"format", plan.job.target->name}, {"read", json_of(findings)}, {"warnings", plan.warnings}};
  if (const std::optional<double> pawn = plan.unit.pawn()) report["pawn"] = *pawn;
  for (const std::string& warning : state.warnings) report["warnings"].push_back(warning);
  for (const Plan::OpenedSource& source : plan.sources)
    report["sources"].push_back(describe(plan, source));
  for (size_t i = 0; i < plan.parts.size(); ++i) {
    const PartState& part = state.parts[i];
    Json sources;
    for (size_t source = 0; source < plan.sources.size(); ++source) {
      sources.push_back(
          {{"positions", part.mixer.given[source]}, {"repeats", part.mixer.cursors[source].pass}});
    }
    report["parts"].push_back({{"name", plan.parts[i].name},
                               {"file", names[i]},
                               {"positions", part.positions},
                               {"bytes", part.bytes},
                               {"losses", part.losses},
                               {"sources", sources}});
  }
  return report;
}

void run_in(RunFolder& folder, Plan& plan, double checkpoint_seconds, const Session& session) {
  Destination destination{
      .spool = folder.work() / "shuffle.spool",
      .checkpoint_seconds = checkpoint_seconds,
      .checkpoint = [&](const ExportState& state) { folder.checkpoint(state); }};
  std::vector<std::string> names;
  for (const Plan::OutputPart& part : plan.parts) {
    names.push_back(fmt::format("{}{}", part.name, plan.job.target->extensions[0]));
    const fs::path partial = folder.work() / (part.name + ".partial");
    destination.files.push_back({partial.string(), partial});
  }
  ExportState state = folder.state().is_null() ? ExportState() : folder.state().get<ExportState>();
  write_parts(plan, destination, state, session);

  for (size_t i = 0; i < names.size(); ++i) {
    const fs::path& partial = destination.files[i].path;
    const fs::path whole = folder.path() / names[i];
    // An earlier sitting may have come this far.
    const bool is_in_place = is_taken(whole) && !is_taken(partial);
    const OutputFile checked(is_in_place ? whole : partial, state.parts[i].bytes);
    if (!is_in_place) publish(partial, whole);
  }
  Json report = report_of(plan, state, names);
  folder.finish(report);
  for (Json& part : report["parts"])
    part["file"] = (folder.path() / part["file"].get<std::string>()).string();
  session.terminal.print(export_summary(report));
}

void check_output(const ExportJob& job, const fs::path& output, bool force) {
  std::error_code ignored;
  for (const FileLocation& input : job.sources[0].files) {
    if (fs::equivalent(input.path, output, ignored) ||
        fs::equivalent(input.path, hidden_beside(output, "partial"), ignored)) {
      fail(ErrorKind::kInvalidArgument, "{}: the output is also an input; write to another name",
           output.string());
    }
  }
  if (!output.has_filename() || (is_taken(output) && !fs::is_regular_file(output, ignored)))
    fail(ErrorKind::kInvalidArgument, "{}: the output must be a regular file", output.string());
  if (is_named_as_compressed(output)) {
    fail(ErrorKind::kInvalidArgument, "{}: the output cannot be compressed; leave out the {}",
         output.string(), output.extension().string());
  }
  if (is_taken(output) && !force)
    fail(ErrorKind::kInvalidArgument, "{}: it exists; --force replaces it", output.string());
}

void export_to_standard_output(ExportJob job, const Session& session) {
  if (!job.target->is_text && ::isatty(STDOUT_FILENO) != 0) {
    fail(ErrorKind::kInvalidArgument,
         "- is standard output, which is a terminal, and {} is no text", job.target->name);
  }
  std::error_code ignored;
  for (const FileLocation& input : job.sources[0].files) {
    if (fs::equivalent(input.path, "/proc/self/fd/1", ignored))
      fail(ErrorKind::kInvalidArgument, "{}: the output is also an input", input.name);
  }
  Plan plan(std::move(job), session);
  const std::string name = "standard output";
  ExportState state;
  write_parts(plan, {{{name, kStandardStream}}, plan.job.shuffle ? temporary_file() : fs::path()},
              state, session);
  session.terminal.print_aside(export_summary(report_of(plan, state, std::array{name})));
}

}  // namespace

void export_job(const fs::path& job_file, Overwriting overwriting, const Session& session) {
  const std::string text = config::read_text(job_file, RunFolder::kLargestJob);
  const config::Table table = config::read_toml(job_file, RunFolder::kLargestJob)
                                  .table(RunOptions::with_keys(ExportJob::keys()));
  ExportJob job = ExportJob::read(table);
  RunOptions options = RunOptions::read(job_file, table);
  options.if_present = overwriting.force     ? IfPresent::kStartOver
                       : overwriting.pick_up ? IfPresent::kContinue
                                             : IfPresent::kRefuse;
  if (!RunFolder::has_nothing_to_do(options, text, session.terminal)) {
    if (RunFolder::is_of_release_1(options, job_file)) job.take_release_1_defaults();
    // The job is checked as far as it can be without running it, before anything is deleted for it.
    for (const ExportJob::SourceSpec& source : job.sources) {
      if (std::ranges::count(source.named.patterns, kStandardStream) > 0)
        fail(ErrorKind::kInvalidArgument,
             "a job cannot read standard input, for it could not be continued; for a file named -, "
             "write ./-");
    }
    job.find_files(job_file.parent_path(), session);
    for (const ExportJob::SourceSpec& source : job.sources) {
      for (const FileLocation& file : source.files) {
        if (!file.fetched) options.protect(file.name);
      }
    }
    Plan plan(std::move(job), session);
    const ResolvedJob resolved(plan, options.to_entries());
    const RunJob run{"export", text, resolved.toml, resolved.settings, kCheckpointVersion};
    const bool deletes_a_run = RunFolder::check(options, run);
    plan.divide(session);
    if (deletes_a_run) rehearse_parts(plan, session);
    RunFolder folder(options, run, session.terminal);
    if (!folder.is_done()) return run_in(folder, plan, options.checkpoint_seconds, session);
  }
  session.terminal.print(options.path.string() + " is done; there is nothing to do\n");
}

void export_file(ExportJob job, const fs::path& output, bool force, const Session& session) {
  if (is_url(output.native())) {
    fail(ErrorKind::kInvalidArgument, "{}: URLs are only read; write to a file, and upload that",
         without_url_secrets(output.native()));
  }
  job.find_files({}, session);
  if (output == kStandardStream) return export_to_standard_output(std::move(job), session);
  check_output(job, output, force);
  Plan plan(std::move(job), session);

  const fs::path partial = hidden_beside(output, "partial");
  make_folder(output.parent_path());
  // It is locked before it is emptied, for another export may be writing it.
  const PathLock lock(partial);
  const FileRemover remover(partial);
  ExportState state;
  write_parts(plan, {{{output.string(), partial}}, hidden_beside(output, "spool")}, state, session);
  check_output(plan.job, output, force);
  publish(partial, output);
  session.terminal.print(export_summary(report_of(plan, state, std::array{output.string()})));
}

}  // namespace sparsefeed::offline
