#include "offline/export/resolved.h"

#include <fmt/ranges.h>

#include "base/random.h"
#include "config/filter.h"
#include "config/own_rules.h"
#include "config/toml_file.h"

namespace sparsefeed::offline {
namespace {

using config::toml_string;
using config::Value;
using Settings = std::map<std::string, std::string>;

// One table of the resolved job. Run folders store the text of the settings, so it must not change.
struct Section {
  // Adds a key to the table and to the settings.
  template <class T>
  void add(const std::string& key, const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      settings[prefix + key] = toml_string(value);
      table.add(key, std::string(value));
    } else if constexpr (std::is_same_v<T, config::Split>) {
      settings[prefix + key] = fmt::format("{}", value);
      Value::List sizes;
      for (const double size : value) sizes.items.push_back({size, {}});
      table.add(key, std::move(sizes));
    } else {
      settings[prefix + key] = fmt::format("{}", value);
      constexpr bool kIsInteger = std::is_integral_v<T> && !std::is_same_v<T, bool>;
      table.add(key, static_cast<std::conditional_t<kIsInteger, int64_t, T>>(value));
    }
  }

  Settings& settings;
  std::string prefix;  // of its keys in the settings
  Value::Entries table;
};

Value::Entries filter_table(const filter::Settings& filter, const std::string& prefix,
                            Settings& settings) {
  Section section{settings, prefix + "filter."};
  for (const auto& setting : config::to_values(filter))
    std::visit([&](auto value) { section.add(setting.first, value); }, setting.second);
  return std::move(section.table);
}

Value::Entries source_table(const Plan& plan, size_t number, Settings& settings) {
  const formats::Interpretation& how = plan.job.sources[number].interpretation;
  const std::string prefix = fmt::format("sources[{}].", number);
  Section section{settings, prefix, config::to_entries(how)};
  section.add("weight", plan.job.sources[number].named.weight);
  if (const size_t in_job = plan.job.sources[number].number; in_job != number)
    settings[prefix + "number"] = std::to_string(in_job);
  if (!how.format.empty()) settings[prefix + "format"] = toml_string(how.format);
  // What only permits something is no setting, so that a job that was refused can go on with it.
  for (const auto& [name, value] : how.describe()) {
    const bool is_text = name.ends_with("_view") || name == "fill.move";
    settings[prefix + name] = is_text ? toml_string(value) : value;
  }

  const positions::SourceRules& rules = plan.job.sources[number].rules;
  if (rules.filter) section.table.add("filter", filter_table(*rules.filter, prefix, settings));
  const filter::OwnRules own{rules.keep};
  config::add_entries(own, section.table);
  for (const auto& [name, value] : own.describe()) settings[prefix + name] = value;

  uint64_t ids = 0;
  Value::List paths;
  for (const PositionFile& file : plan.sources[number].files) {
    ids = make_key(ids, file.id);
    const std::string& name = file.location.name;
    paths.items.push_back(
        {file.location.fetched ? name : std::filesystem::absolute(name).string(), {}});
  }
  settings[prefix + "files"] =
      fmt::format("{} with the hash {:016x}", count_text(paths.items.size(), "file"), ids);
  section.table.add("files", std::move(paths));
  return std::move(section.table);
}

}  // namespace

ResolvedJob::ResolvedJob(const Plan& plan, Value::Entries other_keys) {
  const ExportJob& job = plan.job;
  Section top{settings, "", std::move(other_keys)};
  // on_damage is no setting, so that a job that damage has stopped can go on without it.
  top.table.add("on_damage", std::string(job.stop_at_damage ? "error" : "warn"));
  if (job.release_1_defaults) top.add("defaults", "release 1");
  top.add("to", job.target->name);
  top.add("seed", job.seed);
  top.add("shuffle", job.shuffle);
  if (job.shuffle) top.add("shuffle_memory", job.shuffle_memory);
  if (job.positions) top.add("positions", *job.positions);
  if (job.split) {
    top.add("split", *job.split);
    top.add("split_by", to_string(job.split_by));
  }
  if (job.part) top.add("part", *job.part);
  const auto has_filter = [](const auto& source) { return source.rules.filter.has_value(); };
  if (job.filter || std::ranges::any_of(job.sources, has_filter))
    top.add("convention", to_string(job.convention));
  if (job.filter) top.table.add("filter", filter_table(*job.filter, "", settings));
  config::add_entries(job.own, top.table);
  settings.merge(job.own.describe());
  Value::List sources;
  for (size_t i = 0; i < job.sources.size(); ++i) {
    // A source with a weight of 0 is not read, but a `keep` may go by the numbers of the others.
    while (sources.items.size() < job.sources[i].number) {
      Value::Entries unread;
      unread.add("files", std::string("unread"));
      unread.add("weight", 0.0);
      sources.items.push_back({std::move(unread), {}});
    }
    sources.items.push_back({source_table(plan, i, settings), {}});
  }
  top.table.add("sources", std::move(sources));
  toml = config::to_toml_file(top.table);
}

}  // namespace sparsefeed::offline
