#include "offline/export/resolved.h"

#include <fmt/ranges.h>

#include "base/random.h"
#include "config/filter.h"

namespace sparsefeed::offline {
namespace {

using config::toml_string;

// Adds to one table of the TOML, and to the settings.
struct Lines {
  void operator()(const std::string& key, const auto& value) const {
    const std::string& text = job.settings[prefix + key] = fmt::format("{}", value);
    job.toml += fmt::format("{} = {}\n", key, text);
  }

  ResolvedJob& job;
  std::string prefix;
};

void add_filter(const filter::Settings& filter, const Lines& add) {
  for (const auto& setting : config::to_values(filter))
    std::visit([&](auto value) { add(setting.first, value); }, setting.second);
}

void add_source(const ExportJob::SourceSpec& source, std::span<const Input> files,
                const Lines& add) {
  add("weight", source.named.weight);
  const formats::Interpretation& how = source.interpretation;
  if (!how.format.empty()) add("format", toml_string(how.format));
  const auto to_toml = [](const std::string& name, const std::string& value) {
    return name.ends_with("_view") || name == "fill.move" ? toml_string(value) : value;
  };
  for (const auto& [name, value] : how.describe()) add(name, to_toml(name, value));
  // No part of the settings, so that a job that was refused can go on with them.
  for (const auto& [name, value] : how.describe_permissions())
    add.job.toml += fmt::format("{} = {}\n", name, to_toml(name, value));

  uint64_t ids = 0;
  add.job.toml += "files = [\n";
  for (const Input& file : files) {
    ids = make_key(ids, file.id);
    add.job.toml += fmt::format("  {},  # {}, {} bytes, id {:016x}\n",
                                toml_string(std::filesystem::absolute(file.location.name).string()),
                                file.format->name, file.stamp.size, file.id);
  }
  add.job.toml += "]\n";
  add.job.settings[add.prefix + "files"] =
      fmt::format("{} with the hash {:016x}", count_text(files.size(), "file"), ids);
}

}  // namespace

ResolvedJob::ResolvedJob(const Plan& plan) {
  const ExportJob& job = plan.job;
  const Lines add{*this};
  // No part of the settings, so that a job that damage has stopped can go on without it.
  toml = fmt::format("on_damage = \"{}\"\n", job.stop_at_damage ? "error" : "warn");
  if (job.release_1_defaults) add("defaults", toml_string("release 1"));
  add("to", toml_string(job.target->name));
  add("seed", job.seed);
  add("shuffle", job.shuffle);
  if (job.shuffle) add("shuffle_memory", job.shuffle_memory);
  if (job.positions) add("positions", *job.positions);
  if (job.split) {
    add("split", *job.split);
    add("split_by", toml_string(to_string(job.split_by)));
  }
  if (job.part) add("part", toml_string(*job.part));
  if (job.filter) {
    add("convention", toml_string(to_string(job.filter->convention)));
    toml += "\n[filter]\n";
    add_filter(*job.filter, {*this, "filter."});
  }
  for (size_t i = 0; i < job.sources.size(); ++i) {
    toml += "\n[[sources]]\n";
    add_source(job.sources[i], plan.sources[i].files, {*this, fmt::format("sources[{}].", i)});
  }
}

}  // namespace sparsefeed::offline
