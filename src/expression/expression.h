// The language of `keep` and of columns, which docs/expressions.md defines.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "expression/compiler.h"
#include "expression/ranges.h"

namespace sparsefeed::expression {

// An expression that is ready for an Evaluator. Immutable, so thread-safe.
class Expression {
 public:
  static constexpr size_t kLongestText = 16384;
  static constexpr size_t kMostOperations = 4096;

  struct Assumption {
    Variable variable;
    Range range;
  };

  // Throws an Error that shows the place.
  Expression(SourceText source, Use use);

  const SourceText& source() const { return source_; }
  const Program& program() const { return compiled_.program; }
  bool is_real() const { return program().steps[program().result].gives_real(); }

  // The same for texts that differ only in spaces, line ends, comments and the kind of quotes.
  const std::string& standard_text() const { return standard_text_; }
  // Of a chance `a and b and c`, those three. Any other is its own only term.
  const std::vector<std::string>& terms() const { return terms_; }

  bool names(Variable variable) const { return compiled_.variables[static_cast<size_t>(variable)]; }
  chess::Fields needs() const;
  bool can_fail() const { return std::ranges::count(program().steps, Op::kRequire, &Step::op) > 0; }

  // Bounds on its results for the entries that meet the assumptions.
  Range range_where(std::span<const Assumption> assumptions) const;

 private:
  SourceText source_;
  Compiled compiled_;
  std::string standard_text_;
  std::vector<std::string> terms_;
};

}  // namespace sparsefeed::expression
