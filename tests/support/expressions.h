#pragma once

#include <string>

#include "base/random.h"
#include "expression/expression.h"

namespace sparsefeed::test {

// Sound in its grammar. It may still be refused for its types, or fail for an entry.
std::string random_expression(Random& random, int depth);

// Empty if the expression does the same at every CPU level for the entries of a few games, and
// stays within its ranges. Else it says what differs.
std::string disagreement_over(const expression::Expression& expression);

}  // namespace sparsefeed::test
