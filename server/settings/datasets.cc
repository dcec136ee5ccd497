#include "server/settings/datasets.h"

#include "config/own_rules.h"
#include "config/toml_file.h"
#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

using config::Value;

constexpr size_t kLongestName = 200;

std::string to_toml(const std::string& name, const Value& table) {
  std::string text =
      fmt::format("[datasets.{}]  # {}\n", config::toml_key(name), table.origin().place);
  const auto& [keys, values] = table.entries();
  for (size_t i = 0; i < keys.size(); ++i) {
    if (keys[i] != "sources" || !values[i].is_list()) {
      text += fmt::format("{} = {}\n", keys[i], config::to_toml(values[i]));
      continue;
    }
    text += "sources = [\n";
    for (const Value& source : values[i].list())
      text += fmt::format("  {},\n", config::to_toml(source));
    text += "]\n";
  }
  return text;
}

Dataset read_dataset(const std::string& name, const Value& value) {
  if (name.empty() || name.size() > kLongestName || one_line(name) != name) {
    value.refuse(fmt::format("a dataset's name must have 1 to {} bytes, and no control characters",
                             kLongestName));
  }
  const config::Table table = value.table(config::with_source_keys(
      {"description", "split", "part", "filter", "keep", "split_by", "balance"}));
  Dataset dataset{.sources = config::read_sources(table),
                  .split = config::read_split(table),
                  .split_by_game = config::read_split_by_game(table),
                  .own = config::read_own_rules(table),
                  .toml = to_toml(name, value)};
  if (const Value* description = table.find("description"))
    dataset.description = description->text();
  if (const auto part = config::read_part(table)) dataset.part = part->name;
  if (const Value* filter = table.find("filter"))
    dataset.filter = config::read_filter_values(*filter);
  return dataset;
}

}  // namespace

Datasets read_datasets(const Value& table) {
  Datasets datasets;
  const auto& [names, values] = table.entries();
  for (size_t i = 0; i < names.size(); ++i) {
    if (!values[i].is_none()) datasets.emplace(names[i], read_dataset(names[i], values[i]));
  }
  return datasets;
}

}  // namespace sparsefeed::server
