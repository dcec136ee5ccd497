// `keep` and `balance` as the keys of a table.
#pragma once

#include "config/value.h"
#include "filter/own_rules.h"

namespace sparsefeed::config {

// Reads keep = "..." and balance = { target = [...], factor = 0.5 }. Either may be absent.
filter::OwnRules read_own_rules(const Table& table);

// Adds the keys from which read_own_rules() would read these.
void add_entries(const filter::OwnRules& rules, Value::Entries& table);

}  // namespace sparsefeed::config
