// Python's grammar, for the part of it that expressions have.
#pragma once

#include <span>
#include <vector>

#include "expression/tokens.h"

namespace sparsefeed::expression {

inline constexpr int kDeepestNesting = 100;

// A run such as a + b - c is one node, so a tree is only as deep as its text is nested.
struct Node {
  enum class Kind : uint8_t {
    kLeaf,        // a number, a string or a name
    kCall,        // of the function that `token` names
    kList,        // in any kind of brackets
    kIndex,       // a list and an index
    kAssignment,  // to the name in `token`
    kUnary,       // -, + or not
    kArithmetic,  // from left to right
    kComparison,  // a chain; the operator `not` stands for `not in`
    kAnd,
    kOr,
    kConditional,  // the value, the condition and the other value
  };

  Kind kind = Kind::kLeaf;
  const Token* token = nullptr;
  std::vector<Node> operands;
  std::vector<const Token*> operators;  // between the operands of a run
};

// The tree points into `tokens`.
Node parse(const SourceText& source, std::span<const Token> tokens);

}  // namespace sparsefeed::expression
