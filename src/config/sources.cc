#include "config/sources.h"

#include <algorithm>

#include "config/own_rules.h"

namespace sparsefeed::config {
namespace {

using formats::Interpretation;

constexpr std::array<std::string_view, 9> kSourceKeys = {
    "files",      "last",        "format",        "pawn", "score_scale",
    "score_view", "result_view", "round_results", "fill"};

Names source_keys_and(Names others) {
  others.insert(others.end(), kSourceKeys.begin(), kSourceKeys.end());
  return others;
}

Interpretation::Fill read_fill(const Value& value) {
  const Table table = value.table({"move", "score", "ply", "result"});
  const auto integer = [&](std::string_view key) {
    const Value* given = table.find(key);
    return given ? std::optional(given->integer(INT64_MIN, INT64_MAX)) : std::nullopt;
  };
  const Value* move = table.find("move");
  return {move ? std::optional(move->text()) : std::nullopt, integer("score"), integer("ply"),
          integer("result")};
}

Interpretation read_interpretation(const Table& table) {
  Interpretation result;
  // The result is checked after each key, so that an error has that key's line.
  const auto read = [&](std::string_view key, const auto& take) {
    const Value* value = table.find(key);
    if (value == nullptr) return;
    take(*value);
    value->blame([&] { result.validate(); });
  };
  read("format", [&](const Value& value) { result.format = value.text(); });
  read("score_scale", [&](const Value& value) { result.score_scale = value.number(); });
  read("fill", [&](const Value& value) { result.fill = read_fill(value); });
  read("pawn", [&](const Value& value) { result.pawn = value.number(); });
  read("round_results", [&](const Value& value) { result.round_results = value.boolean(); });
  const auto read_view = [&](std::string_view key, std::optional<formats::View>& view) {
    read(key, [&](const Value& value) {
      const std::string& name = value.text();
      view = value.blame([&] { return formats::parse_view(key, name); });
    });
  };
  read_view("score_view", result.score_view);
  read_view("result_view", result.result_view);
  return result;
}

SourceRules read_source_rules(const Table& source) {
  SourceRules rules{.keep = read_own_rules(source).keep};
  if (const Value* filter = source.find("filter")) rules.filter = read_filter_values(*filter);
  return rules;
}

void add_source(const Table& table, Sources& sources) {
  stream::Source& source = sources.list.emplace_back();
  const Interpretation interpretation = read_interpretation(table);
  for (const Value& pattern : table.at("files").one_or_more()) {
    if (pattern.text().empty()) pattern.refuse("a file name is empty");
    source.patterns.push_back(pattern.text());
    const auto known = sources.interpretations.emplace(pattern.text(), interpretation).first;
    if (known->second != interpretation)
      pattern.refuse("an earlier source reads this pattern in another way");
  }
  if (const Value* weight = table.find("weight")) {
    source.weight = weight->number();
    weight->blame([&] { stream::validate(source); });
  }
  if (const Value* last = table.find("last"))
    source.last.assign(source.patterns.size(), last->integer(1, INT32_MAX));
}

}  // namespace

Names with_source_keys(Names others) {
  others.emplace_back("sources");
  return source_keys_and(std::move(others));
}

std::vector<Table> source_tables(const Table& table) {
  const Value* list = table.find("sources");
  if (list == nullptr) {
    if (table.find("files") == nullptr) table.value().refuse("give files, or a list of sources");
    return {table};
  }
  for (const std::string_view key : kSourceKeys) {
    if (const Value* stray = table.find(key)) stray->refuse("move it into one of the sources");
  }
  std::vector<Table> tables;
  for (const Value& source : list->one_or_more()) {
    tables.push_back(source.table(source_keys_and({"weight", "filter", "keep"})));
    tables.back().at("files");
  }
  list->blame([&] { stream::validate(std::vector<stream::Source>(tables.size())); });
  return tables;
}

Sources read_sources(const Table& table) {
  Sources sources;
  for (const Table& source : source_tables(table)) add_source(source, sources);
  if (const Value* list = table.find("sources")) {
    list->blame([&] { stream::validate(sources.list); });
    for (const Table& source : source_tables(table))
      sources.rules.push_back(read_source_rules(source));
  }
  std::erase_if(sources.interpretations,
                [](const auto& entry) { return entry.second == Interpretation(); });
  return sources;
}

bool read_split_by_game(const Table& table) {
  const Value* given = table.find("split_by");
  return given != nullptr && given->choice({"block", "game"}) == 1;
}

Value::Entries to_entries(const Interpretation& interpretation) {
  Value::Entries entries;
  if (!interpretation.format.empty()) entries.add("format", interpretation.format);
  if (interpretation.pawn) entries.add("pawn", *interpretation.pawn);
  if (interpretation.score_scale) entries.add("score_scale", *interpretation.score_scale);
  if (const auto view = interpretation.score_view)
    entries.add("score_view", std::string(to_string(*view)));
  if (const auto view = interpretation.result_view)
    entries.add("result_view", std::string(to_string(*view)));
  if (interpretation.round_results) entries.add("round_results", true);

  Value::Entries fill;
  const auto& [move, score, ply, result] = interpretation.fill;
  if (move) fill.add("move", *move);
  if (score) fill.add("score", *score);
  if (ply) fill.add("ply", *ply);
  if (result) fill.add("result", *result);
  if (!fill.keys.empty()) entries.add("fill", std::move(fill));
  return entries;
}

Split read_split(const Table& table) {
  const Value* given = table.find("split");
  if (given == nullptr) return kDefaultSplit;
  std::vector<double> sizes;
  for (const Value& size : given->list()) sizes.push_back(size.number());
  given->blame([&] { stream::Part::named("train", sizes); });
  return {sizes[0], sizes[1], sizes[2]};
}

std::optional<stream::Part> read_part(const Table& table) {
  const Split split = read_split(table);
  const Value* given = table.find("part");
  if (given == nullptr) return std::nullopt;
  const std::string& name = given->text();
  return given->blame([&] { return stream::Part::named(name, split); });
}

}  // namespace sparsefeed::config
