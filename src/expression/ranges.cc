#include "expression/ranges.h"

#include "expression/operations.h"
#include "expression/variables.h"

namespace sparsefeed::expression {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Range hull(Range a, Range b) { return {std::min(a.least, b.least), std::max(a.most, b.most)}; }

Range of_word(Word word, bool is_real) {
  const double value = is_real ? to_real(word) : static_cast<double>(word);
  return std::isnan(value) ? Range() : Range{value, value};
}

// For a function that only rises or only falls with each operand. Rounding keeps it so.
template <class Function>
Range at_corners(Range a, Range b, const Function& function) {
  Range range{kInfinity, -kInfinity};
  for (const double x : {a.least, a.most}) {
    for (const double y : {b.least, b.most}) {
      const double value = function(x, y);
      if (std::isnan(value)) return {};
      range = hull(range, {value, value});
    }
  }
  return range;
}

Range magnitude(Range a) {
  return {a.holds(0) ? 0 : std::min(std::abs(a.least), std::abs(a.most)),
          std::max(std::abs(a.least), std::abs(a.most))};
}

Range truth(bool always, bool never) { return {always ? 1.0 : 0.0, never ? 0.0 : 1.0}; }

Range of_table(std::span<const Word> table, Range index, bool is_real) {
  const auto place = [&](double i) {
    return static_cast<size_t>(std::clamp(i, 0.0, static_cast<double>(table.size() - 1)));
  };
  Range range = of_word(table[place(index.least)], is_real);
  for (size_t i = place(index.least); i <= place(index.most); ++i)
    range = hull(range, of_word(table[i], is_real));
  return range;
}

Range of_division(const Step& step, Range a, Range b) {
  if (!step.on_reals && a.is_point() && b.is_point()) {
    const auto [quotient, remainder] =
        divide_down(static_cast<Word>(a.least), static_cast<Word>(b.least));
    return of_word(step.op == Op::kModulo ? remainder : quotient, false);
  }
  if (step.op == Op::kModulo) {
    const double gap = step.on_reals ? 0 : 1;
    return {std::min(0.0, b.least + gap), std::max(0.0, b.most - gap)};
  }
  if (step.on_reals) return {};
  if (b.holds(0)) return {-magnitude(a).most, magnitude(a).most};
  return at_corners(a, b, [](double x, double y) { return std::floor(x / y); });
}

Range of_power(const Step& step, Range base, Range exponent) {
  constexpr double kLargestExponent = 2048;
  const Range unknown{base.least >= 0 ? 0 : -kInfinity, kInfinity};
  if (exponent.least < 0 || exponent.most > kLargestExponent) return unknown;
  const auto raise = [](double x, double n) { return power(x, static_cast<uint64_t>(n)); };
  if (exponent.is_point()) {
    const bool is_even = static_cast<Word>(exponent.least) % 2 == 0;
    return at_corners(is_even ? magnitude(base) : base, exponent, raise);
  }
  if (step.on_reals) return unknown;
  const double most = raise(std::max(1.0, magnitude(base).most), exponent.most);
  return {base.least >= 0 ? 0 : -most, most};
}

Range of_operation(const Step& step, const Program& program, Range a, Range b, Range c) {
  switch (step.op) {
    case Op::kConstant:
      return of_word(step.constant, step.on_reals);
    case Op::kVariable: {
      const VariableInfo& variable = info_of(static_cast<Variable>(step.constant));
      return {static_cast<double>(variable.least), static_cast<double>(variable.most)};
    }
    case Op::kCount:
      return {0, 32};
    case Op::kRequire:
      return {};
    case Op::kLookUp:
      return of_table(program.tables[step.constant], a, step.on_reals);
    case Op::kSelect:
      // `a or b` gives `a` only where that is not 0.
      if (step.operands[0] == step.operands[1] && b.least == 0) b.least = std::min(1.0, b.most);
      return !a.holds(0) ? b : a.is_point() ? c : hull(b, c);
    case Op::kToReal:
      return a;
    case Op::kToWhole:
      return {std::trunc(a.least), std::trunc(a.most)};
    case Op::kAdd:
      return at_corners(a, b, std::plus());
    case Op::kSubtract:
      return at_corners(a, b, std::minus());
    case Op::kMultiply:
      if (step.operands[0] == step.operands[1]) a = b = magnitude(a);
      return at_corners(a, b, std::multiplies());
    case Op::kDivide:
      return b.holds(0) ? Range() : at_corners(a, b, std::divides());
    case Op::kFloorDivide:
    case Op::kModulo:
      return of_division(step, a, b);
    case Op::kPower:
      return of_power(step, a, b);
    case Op::kMin:
      return {std::min(a.least, b.least), std::min(a.most, b.most)};
    case Op::kMax:
      return {std::max(a.least, b.least), std::max(a.most, b.most)};
    case Op::kAbs:
      return magnitude(a);
    case Op::kSqrt:
      return {std::sqrt(std::max(0.0, a.least)), std::sqrt(std::max(0.0, a.most))};
    case Op::kExp:
      // Its last bits need not rise with the operand.
      return {exponential(a.least - 1e-9), exponential(a.most + 1e-9)};
    case Op::kLess:
      return truth(a.most < b.least, a.least >= b.most);
    case Op::kLessOrEqual:
      return truth(a.most <= b.least, a.least > b.most);
    case Op::kEqual:
    case Op::kNotEqual: {
      const bool same = a.is_point() && b.is_point() && a.least == b.least;
      const bool apart = a.most < b.least || b.most < a.least;
      return step.op == Op::kEqual ? truth(same, apart) : truth(apart, same);
    }
  }
  return {};
}

}  // namespace

Range range_of(const Step& step, const Program& program, std::span<const Range> earlier) {
  const auto operand = [&](size_t i) {
    return step.op == Op::kConstant ? Range() : earlier[step.operands[i]];
  };
  Range range = of_operation(step, program, operand(0), operand(1), operand(2));
  if (step.gives_real()) return range;
  // Past this a double skips whole numbers, and the sums above may have been rounded.
  constexpr double kExact = 0x1p52;
  range.least = range.least < -kExact ? -kInfinity : std::min(range.least, kExact);
  range.most = range.most > kExact ? kInfinity : std::max(range.most, -kExact);
  return range;
}

}  // namespace sparsefeed::expression
