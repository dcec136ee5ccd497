#include "offline/export/plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "offline/calibration.h"

namespace sparsefeed::offline {
namespace {

// The parts that have a share in the split.
std::vector<Plan::OutputPart> parts_of(const config::Split& split) {
  std::vector<Plan::OutputPart> parts;
  for (size_t number = 0; const char* name : {"train", "val", "test"}) {
    if (split[number] > 0) parts.push_back({name, number, stream::Part::named(name, split)});
    ++number;
  }
  return parts;
}

std::vector<Plan::OutputPart> parts_to_write(const ExportJob& job) {
  if (!job.split) return {{.name = "all", .positions = job.positions}};
  std::vector<Plan::OutputPart> parts = parts_of(*job.split);
  std::erase_if(parts,
                [&](const Plan::OutputPart& part) { return job.part && part.name != *job.part; });
  if (parts.empty())
    fail(ErrorKind::kInvalidArgument, "the part {} has no share in the split", *job.part);
  if (!job.positions) return parts;

  double sizes_left = 0;
  for (const Plan::OutputPart& part : parts) sizes_left += (*job.split)[part.number];
  uint64_t left = *job.positions;
  for (Plan::OutputPart& part : parts) {
    const double size = (*job.split)[part.number];
    const uint64_t rounded = std::llround(size / sizes_left * static_cast<double>(left));
    part.positions = &part == &parts.back() ? left : std::min(left, rounded);
    if (part.positions == 0) {
      fail(ErrorKind::kInvalidArgument, "positions is {}, which leaves none for the part {}",
           *job.positions, part.name);
    }
    left -= *part.positions;
    sizes_left -= size;
  }
  return parts;
}

// The last of several blocks does not count, for it may be too short for anything to start in it.
bool each_part_has_a_block(std::span<PositionFile> files, std::vector<BlockChoice> without,
                           Terminal& terminal) {
  for (PositionFile& file : files) {
    if (without.empty()) break;
    walk_blocks(file, terminal, [&](uint64_t block) {
      std::erase_if(without, [&](const BlockChoice& part) {
        return part.contains(file, block == 0 ? 0 : block - 1);
      });
      return !without.empty();
    });
  }
  return without.empty();
}

// Release 1 assigns games to parts by their number in the source, so two copies of one could go to
// two parts.
void refuse_twins(std::span<const Plan::OpenedSource> sources) {
  std::map<uint64_t, std::pair<const PositionFile*, bool>> seen;
  for (const Plan::OpenedSource& source : sources) {
    for (const PositionFile& file : source.files) {
      const auto [earlier, is_new] = seen.try_emplace(file.id, &file, source.dealt.has_value());
      if (is_new || !(source.dealt || earlier->second.second)) continue;
      fail(ErrorKind::kInvalidArgument,
           "{} and {} are the same, so a split by game would put their games into two parts; "
           "name only one",
           earlier->second.first->location.name, file.location.name);
    }
  }
}

}  // namespace

Plan::Plan(ExportJob export_job, const Session& session)
    : job(std::move(export_job)), parts(parts_to_write(job)) {
  double weights = 0;
  for (const ExportJob::SourceSpec& source : job.sources) weights += source.named.weight;
  for (const auto& [named, interpretation, locations, rules, number] : job.sources) {
    const formats::Needs needs = job.needs(sources.size());
    if (const auto filter = rules.filter_or(job.filter))
      warn_of_idle_settings(filter->with(rules.own_or(job.own)), session.terminal);
    OpenedSource source{name_of(named), named.weight / weights,
                        open_all(locations, interpretation, needs, session), fields_in(needs)};
    if (source.files.empty())
      fail(ErrorKind::kMismatch, "{} has no positions, so there is nothing to write", source.name);
    for (const OutputPart& part : parts) {
      constexpr double kNearlyOne = 1 - 1e-9;  // a share is rounded
      if (part.positions && source.share * static_cast<double>(*part.positions) < kNearlyOne)
        fail_small_share(source, part, *part.positions);
    }
    if (const size_t empty = locations.size() - source.files.size(); empty > 0)
      warnings.push_back(fmt::format("{} has {}", source.name, count_text(empty, "empty file")));
    std::set<std::filesystem::path> paths;
    for (PositionFile& file : source.files) {
      unit.add(file.location.name, file.detection, interpretation);
      std::error_code unnamed;  // as the copy of standard input is
      if (paths.insert(std::filesystem::canonical(file.location.path, unnamed)).second) continue;
      warnings.push_back(file.location.name + ": it is named twice, so it is read twice");
      session.terminal.warn(warnings.back());
    }
    // Files are ordered by id, as in a shuffled stream.
    if (job.shuffle || job.is_mix()) std::ranges::stable_sort(source.files, {}, &PositionFile::id);
    sources.push_back(std::move(source));
  }
}

void Plan::divide(const Session& session) {
  if (!job.split || job.split_by == SplitBy::kBlock) return;
  const std::vector<OutputPart> all = parts_of(*job.split);
  for (OpenedSource& source : sources) {
    if (job.split_by == SplitBy::kAuto) {
      std::vector<BlockChoice> choices;
      choices.reserve(all.size());
      for (const OutputPart& part : all) choices.push_back(blocks_of(source, part));
      if (each_part_has_a_block(source.files, choices, session.terminal)) continue;
      warnings.push_back(fmt::format(
          "{} has too few blocks for each part to get one, so it is split by game; a stream's "
          "parts of it are not these{}",
          source.name, job.release_1_defaults ? "" : ", unless it has split_by=\"game\""));
      session.terminal.warn(warnings.back());
    }
    source.is_split_by_game = true;
    if (!job.release_1_defaults) continue;
    source.dealt.emplace(source.files, job, source.needs, findings, session);
    if (source.dealt->games() < all.size()) {
      fail(ErrorKind::kMismatch, "{} has {}, too few for {} parts", source.name,
           count_text(source.dealt->games(), "game"), all.size());
    }
  }
  refuse_twins(sources);
}

void Plan::fail_small_share(const OpenedSource& source, const OutputPart& part,
                            uint64_t positions) {
  fail(ErrorKind::kMismatch,
       "{} gives no positions{}: its share of {} is less than one; raise its weight or the "
       "positions, or leave it out",
       source.name, part.blocks ? " for the part " + part.name : "", count_text(positions));
}

BlockChoice Plan::blocks_of(const OpenedSource& source, const OutputPart& part) const {
  if (source.is_split_by_game) return {};
  return {part.blocks,
          job.release_1_defaults ? positions::PartKey::kId : positions::PartKey::kStart};
}

}  // namespace sparsefeed::offline
