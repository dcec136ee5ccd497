#include "offline/export/job.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "config/filter.h"
#include "config/own_rules.h"

namespace sparsefeed::offline {
namespace {

constexpr std::array<std::string_view, 3> kSplitByNames = {"auto", "block", "game"};

constexpr uint64_t kLeastShuffleMemory = uint64_t{1} << 20;
constexpr uint64_t kMostShuffleMemory = uint64_t{64} << 30;

std::vector<std::string_view> writable_among(std::span<const formats::Format* const> formats) {
  std::vector<std::string_view> names;
  for (const formats::Format* format : formats) {
    if (format->make_writer != nullptr) names.push_back(format->name);
  }
  return names;
}

// Unlike a dataset's, two sources may read the same name in different ways. A resolved job does so
// wherever two patterns overlapped. A source whose weight is 0 is left out.
std::vector<ExportJob::SourceSpec> read_sources_apart(const config::Table& table,
                                                      chess::Convention convention) {
  const config::Value* list = table.find("sources");
  std::vector<ExportJob::SourceSpec> sources;
  size_t count = 0;
  for (const config::Table& source : config::source_tables(table)) {
    config::Sources one = config::read_sources(source);
    const size_t number = count++;
    if (one.list[0].weight == 0) continue;
    sources.push_back({one.list[0], one.interpretations[one.list[0].patterns[0]]});
    sources.back().number = number;
    if (list == nullptr) continue;
    sources.back().rules.keep = config::read_own_rules(source).keep;
    if (const config::Value* filter = source.find("filter"))
      sources.back().rules.filter = config::read_filter(*filter, convention);
  }
  if (sources.empty()) table.at("sources").refuse("every weight is 0");
  return sources;
}

void read_split(const config::Table& table, ExportJob& job) {
  if (const auto part = config::read_part(table)) job.part = part->name;
  if (job.part || table.find("split")) job.split = config::read_split(table);
  if (const auto* value = table.find("split_by")) {
    if (!job.split) value->refuse("there is no split");
    job.split_by =
        static_cast<SplitBy>(value->choice({kSplitByNames.begin(), kSplitByNames.end()}));
  }
}

}  // namespace

std::string_view to_string(SplitBy split_by) { return kSplitByNames[static_cast<int>(split_by)]; }

config::Names ExportJob::keys() {
  return config::with_source_keys({"to", "filter", "convention", "split", "split_by", "part",
                                   "positions", "seed", "shuffle", "shuffle_memory", "on_damage",
                                   "defaults", "keep", "balance"});
}

ExportJob ExportJob::read(const config::Table& table) {
  ExportJob job;
  if (const auto* value = table.find("convention"))
    job.convention = config::read_convention(*value);
  job.sources = read_sources_apart(table, job.convention);

  const config::Value& to = table.at("to");
  const std::string& name = to.text();
  job.target = to.blame([&] { return &writable_format(name); });

  if (const auto* value = table.find("filter"))
    job.filter = config::read_filter(*value, job.convention);
  job.own = config::read_own_rules(table);
  read_split(table, job);
  if (const auto* value = table.find("positions"))
    job.positions = value->integer(1, kMostPositions);
  if (const auto* value = table.find("seed")) job.seed = value->integer(0, INT64_MAX);
  if (const auto* value = table.find("shuffle")) job.shuffle = value->boolean();
  if (const auto* value = table.find("shuffle_memory")) {
    job.shuffle_memory = value->size();
    if (job.shuffle_memory < kLeastShuffleMemory || job.shuffle_memory > kMostShuffleMemory)
      value->refuse("must be from 1MiB to 64GiB");
  }
  if (const auto* value = table.find("on_damage"))
    job.stop_at_damage = value->choice({"error", "warn"}) == 0;
  if (const auto* value = table.find("defaults")) {
    value->choice({"release 1"});
    job.take_release_1_defaults();
  }
  return job;
}

void ExportJob::find_files(const std::filesystem::path& base, const Session& session) {
  std::vector<stream::Source> named;
  named.reserve(sources.size());
  for (const SourceSpec& source : sources) named.push_back(source.named);
  std::vector<std::vector<FileLocation>> found = expand(named, Kinds::kPositions, session, base);
  for (size_t i = 0; SourceSpec & source : sources) {
    source.files = std::move(found[i++]);
    if (const auto tile = std::ranges::find_if(source.files, is_hdf5); tile != source.files.end())
      fail(ErrorKind::kMismatch, "{}: an HDF5 file; only positions are exported", tile->name);
  }
}

formats::Needs ExportJob::needs(size_t source) const {
  const positions::SourceRules& its = sources[source].rules;
  formats::Needs all = formats::needs_of(its.filter_or(filter), its.own_or(own));
  all.push_back({target->needed_to_write, fmt::format("writing {}", target->name)});
  return all;
}

filter::Settings ExportJob::rules(size_t source) const {
  const positions::SourceRules& its = sources[source].rules;
  const filter::OwnRules written = its.own_or(own);
  if (const auto built_in = its.filter_or(filter)) return built_in->with(written);
  const bool needs_real_score =
      !target->has_mark && target->needed_to_write.has(chess::Field::kScore);
  return filter::Settings{.skip_no_score = (needs_real_score && !release_1_defaults) ||
                                           written.needs().has(chess::Field::kScore)}
      .with(written);
}

bool ExportJob::omits_marks() const {
  return !target->needed_to_write.has(chess::Field::kScore) && !release_1_defaults;
}

void ExportJob::take_release_1_defaults() {
  release_1_defaults = true;
  if (filter) filter->wld_judges_fills = filter->placeholder_judges_fills = true;
  for (SourceSpec& source : sources) source.interpretation.take_release_1_defaults();
}

const formats::Format& writable_format(std::string_view name) {
  const std::vector<std::string_view> names = writable_among(formats::all_formats());
  if (std::ranges::count(names, name) == 0) {
    fail(ErrorKind::kInvalidArgument, "cannot write {}; the formats that can be written are {}",
         quote(name), fmt::join(names, ", "));
  }
  return formats::format_named(name);
}

const formats::Format& format_for(const std::filesystem::path& output) {
  std::vector<std::string_view> names =
      writable_among(formats::formats_by_extension(output.filename().string()));
  if (names.size() == 1) return formats::format_named(names[0]);
  // Other formats borrow these two extensions, but an output with one of them never means those.
  for (const std::string name : {"binpack", "epd"}) {
    if (output.extension() == "." + name) return formats::format_named(name);
  }
  if (names.empty()) names = writable_among(formats::all_formats());
  fail(ErrorKind::kInvalidArgument, "{}: the extension does not say what to write; give --to {}",
       output.string(), fmt::join(names, "|"));
}

}  // namespace sparsefeed::offline
