// Gives a syntax tree the meaning that it has in Python.
#pragma once

#include <bitset>

#include "expression/program.h"
#include "expression/syntax.h"
#include "expression/variables.h"

namespace sparsefeed::expression {

enum class Use : uint8_t {
  kChance,  // the result is held to 0 to 1, and given in units of 2^-31, rounded down
  kColumn,  // a real result must fit a float
};

struct Compiled {
  Program program;
  std::bitset<kVariables.size()> variables;  // that the text names, needed or not
};

Compiled compile(const SourceText& source, const Node& tree, Use use);

}  // namespace sparsefeed::expression
