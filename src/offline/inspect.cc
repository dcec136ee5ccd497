#include "offline/inspect.h"

#include "clusters/layouts/describe.h"
#include "filter/audit.h"
#include "formats/text/table_layout.h"
#include "offline/calibration.h"
#include "offline/findings.h"
#include "offline/summaries.h"
#include "positions/keys.h"

namespace sparsefeed::offline {
namespace {

constexpr int kJsonVersion = 1;

Json histograms_of(const filter::Census& census) {
  Json all;
  for (const auto& [name, bins, missing] : census.distributions()) {
    Json& histogram = all[std::string(name)] = {{"missing", missing}};
    for (const auto& [label, least, most, count] : bins) {
      histogram["bins"].push_back(
          {{"label", label}, {"least", least}, {"most", most}, {"count", count}});
    }
  }
  for (size_t bin = 0; Json & described : all["score"]["bins"]) {
    const auto results = census.results_with(bin++);
    described.update({{"losses", results[0]}, {"draws", results[1]}, {"wins", results[2]}});
  }
  return all;
}

// How the file spells its labels, where the format has several ways. The commonest comes first.
Json dialects_of(const PositionFile& file, const formats::Tally& scores) {
  Json all = Json::array();
  if (const auto& layout = file.detection.layout)
    all.push_back(layout->describe(*file.interpretation));
  std::vector<std::pair<std::string, uint64_t>> counts(scores.begin(), scores.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& each) { return each.second; });
  for (const auto& [name, count] : counts) all.push_back(name);
  return all;
}

Json describe(const PositionFile& file, const Findings& findings, const formats::Tally& dialects) {
  Json fields = Json::array();
  for (const chess::Field field : chess::kEveryField) {
    if (file.detection.fields.has(field)) fields.push_back(to_string(field));
  }
  return {{"name", file.location.name},
          {"format", file.format().name},
          {"dialects", dialects_of(file, dialects)},
          {"wrapping", file.wrapping ? file.wrapping->name() : ""},
          {"bytes", file.stamp.size},
          {"fields", fields},
          {"positions", findings.entries},
          {"faults", findings.faults}};
}

Json inspect_positions(std::span<const FileLocation> locations, const Inspection& inspection,
                       const Session& session) {
  const filter::Settings settings =
      inspection.filters()
          ? inspection.filter.value_or(filter::Settings::scored_only()).with(inspection.own)
          : filter::Settings();
  warn_of_idle_settings(settings, session.terminal);
  const formats::Needs needs = formats::needs_of(inspection.filter, inspection.own);
  std::vector<PositionFile> files = open_all(locations, inspection.interpretation, needs, session);
  const SourceToSample source{files, {}, {settings}, fields_in(needs)};
  const filter::Auditor auditor(*calibrate({&source, 1}, session)[0]);

  const filter::FilterTables everything = filter::FilterTables::for_later_filtering();
  Scan scan(
      files, {},
      {.tables = &everything,
       .needs = fields_in(needs),
       .key_of =
           [&](const Stop& stop) { return positions::draw_key(inspection.seed, 0, 0, stop.place); },
       .digest =
           [&](const Stop&, formats::BlockContents& contents) {
             filter::Audit audit = auditor.audit_runs(contents.filtered);
             contents.filtered.records = chess::Records();
             return audit;
           }},
      session.workers);
  filter::Audit audit;
  std::vector<Findings> by_file(files.size());
  std::vector<formats::Tally> dialects(files.size());
  std::vector<uint64_t> delivered(files.size());
  session.terminal.begin("reading");
  while (const std::optional<ScannedBlock> block = scan.next()) {
    by_file[scan.file()].add(block->contents, inspection.stop_at_damage, session.terminal);
    formats::add_to(dialects[scan.file()], block->contents.dialects);
    const auto& of_block = std::any_cast<const filter::Audit&>(block->digest);
    audit.add(of_block);
    delivered[scan.file()] += of_block.delivered.entries();
    session.terminal.advance(scan.done());
  }

  Findings findings;
  Json result = {{"files", Json::array()}, {"histograms", histograms_of(audit.all)}};
  for (size_t i = 0; i < files.size(); ++i) {
    findings.add(by_file[i]);
    result["files"].push_back(describe(files[i], by_file[i], dialects[i]));
    if (inspection.filters()) result["files"].back()["delivered"] = delivered[i];
  }
  result.update(json_of(findings));
  if (inspection.filters()) {
    Json& filter = result["filter"] = {{"rules", Json::array()},
                                       {"delivered", audit.delivered.entries()},
                                       {"histograms", histograms_of(audit.delivered)}};
    for (const filter::Audit::Rule& rule : audit.rules) {
      filter["rules"].push_back({{"name", rule.label()}, {"removed", rule.removed}});
    }
    if (inspection.own.keep) filter["keep"] = inspection.own.describe().at("keep");
  }
  return result;
}

Json describe(const FileLocation& file) {
  const clusters::Description description = clusters::describe(file);
  Json result = {{"name", file.name},
                 {"kind", description.kind},
                 {"generation", description.generation},
                 {"batch_size", description.batch_size},
                 {"loaded_bytes", description.byte_size}};
  for (const clusters::Description::Level& level : description.levels) {
    Json arrays = Json::array();
    for (const auto& [name, dtype, shape] : level.arrays)
      arrays.push_back({{"name", name}, {"dtype", to_string(dtype)}, {"shape", shape}});
    result["levels"].push_back({{"number", level.number},
                                {"nodes", level.node_count},
                                {"arrays", arrays},
                                {"class_counts", level.class_counts}});
  }
  return result;
}

Json inspect_clusters(std::span<const FileLocation> files, const Inspection& inspection,
                      const Session& session) {
  Json result = {{"files", Json::array()}};
  const auto attempt = [&](size_t i) -> Json {
    try {
      return describe(files[i]);
    } catch (const Error& error) {
      if (inspection.stop_at_damage || error.kind() != ErrorKind::kDamaged) throw;
      return error.what();
    }
  };
  session.terminal.begin("reading");
  map_in_order(session.workers, files.size(), attempt, [&](size_t i, Json found) {
    session.terminal.advance(static_cast<double>(i) / static_cast<double>(files.size()));
    if (found.is_string()) {
      session.terminal.warn(found.get<std::string>());
    } else {
      result["files"].push_back(std::move(found));
    }
  });
  result["faults"] = files.size() - result["files"].size();
  return result;
}

}  // namespace

void inspect(const Inspection& inspection, const Session& session) {
  std::vector<FileLocation> positions;
  std::vector<FileLocation> tiles;
  for (FileLocation& file : expand(inspection.patterns, Kinds::kPositionsAndClusters, session))
    (is_hdf5(file) ? tiles : positions).push_back(std::move(file));
  if (inspection.filters() && positions.empty())
    fail(ErrorKind::kInvalidArgument, "a filter is for position files, and these are all HDF5");

  Json result = {{"version", kJsonVersion}};
  if (!tiles.empty()) result["clusters"] = inspect_clusters(tiles, inspection, session);
  if (!positions.empty()) result["chess"] = inspect_positions(positions, inspection, session);
  session.terminal.print(inspection.as_json ? to_text(result) : inspection_summary(result));
}

}  // namespace sparsefeed::offline
