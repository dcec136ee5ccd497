// An expression as a list of steps without branches, each of which works on many entries at once.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace sparsefeed::expression {

// A whole number, or the bits of a real one.
using Word = int64_t;

// The number of a step, and so of its result.
using Slot = uint32_t;

// Every program starts with the constant 1.
inline constexpr Slot kAlways = 0;

// A guard is a slot that is not 0 for the entries for which Python would come to that place. Only
// their results matter. Steps give something harmless for the others, and for any operands.
enum class Op : uint8_t {
  kConstant,
  kVariable,  // (guard), with a Variable for its constant
  kCount,     // (guard, mask), with a PieceChoice
  kRequire,   // (guard, condition), with the Fault that it is if the condition is 0
  kLookUp,    // (index), with the number of a table
  kSelect,    // (condition, if not 0, if 0)
  kToReal,
  kToWhole,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,  // the exponent is whole
  kMin,
  kMax,
  kAbs,
  kSqrt,
  kExp,
  kLess,
  kLessOrEqual,
  kEqual,
  kNotEqual,
};

constexpr bool is_comparison(Op op) { return op >= Op::kLess; }

// Where Python would raise, or go on with a number that a Word cannot hold.
enum class Fault : uint8_t {
  kDivisionByZero,
  kNegativeRoot,
  kNegativeExponent,
  kIndex,
  kUnassigned,
  kLargeWhole,
  kLargeReal,
  kLargeColumn,
};

// Near enough to 2^63, and yet so far below it that real numbers can check for it.
inline constexpr double kWholeLimit = 9e18;

struct Step {
  bool gives_real() const {
    return op == Op::kToReal || (on_reals && op != Op::kToWhole && !is_comparison(op));
  }

  Op op = Op::kConstant;
  bool on_reals = false;
  std::array<Slot, 3> operands{};  // kAlways where it has none
  Word constant = 0;
  uint32_t at = 0;  // in the text, for a fault's message
};

struct Program {
  std::vector<Step> steps;
  std::vector<std::vector<Word>> tables;
  Slot result = kAlways;
  // Of an expression `a and b and c`, the conditions that `a` and `a and b` are true.
  std::vector<Slot> gates;
};

}  // namespace sparsefeed::expression
