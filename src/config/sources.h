// Which data a table names.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/filter.h"
#include "formats/interpretation.h"
#include "stream/file_list.h"

namespace sparsefeed::config {

// What one of several sources has in place of the rules of the whole.
struct SourceRules {
  std::optional<FilterValues> filter;
  filter::Keep keep;
};

struct Sources {
  std::vector<stream::Source> list;
  std::vector<SourceRules> rules;  // for each of those, or empty
  // How to read each pattern whose interpretation is not the default.
  std::map<std::string, formats::Interpretation> interpretations;
};

// A table has either one source's keys (`files`, `last`, and those of an Interpretation), or
// `sources`, a list of tables with those, `weight`, `filter` and `keep`. Patterns are returned as
// written.
Sources read_sources(const Table& table);

// The keys of a source from which read_sources() would read this interpretation.
Value::Entries to_entries(const formats::Interpretation& interpretation);

// Whether the key `split_by` is "game", and not "block" or absent.
bool read_split_by_game(const Table& table);

// A table for each source that read_sources() would read.
std::vector<Table> source_tables(const Table& table);

// `others` and the keys that `read_sources` looks for.
Names with_source_keys(Names others);

// The relative sizes of train, val and test.
using Split = std::array<double, 3>;
inline constexpr Split kDefaultSplit = {0.98, 0.01, 0.01};

// Reads the key `split`, or else gives the default.
Split read_split(const Table& table);

// Reads the keys `part` and `split`.
std::optional<stream::Part> read_part(const Table& table);

}  // namespace sparsefeed::config
