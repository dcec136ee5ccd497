// What each step does for one entry. The bits are the same on every CPU: all of it is made of
// operations that IEEE 754 defines exactly. It is inline so that each kernel compiles it anew.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <functional>
#include <span>

#include "expression/program.h"

namespace sparsefeed::expression {

constexpr Word to_word(double real) { return std::bit_cast<Word>(real); }
constexpr Word to_word(std::integral auto whole) { return whole; }
constexpr double to_real(Word word) { return std::bit_cast<double>(word); }

// Within two units of the last place. docs/expressions.md gives the same steps.
inline double exponential(double x) {
  constexpr double kRounder = 0x1.8p52;  // a sum with it has a whole number in its lowest bits
  constexpr double kLn2High = 0x1.62e42feep-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  constexpr auto kSeries = [] {
    std::array<double, 14> terms{};
    double factorial = 1;
    for (int n = 0; n < 14; factorial *= ++n) terms[13 - n] = 1 / factorial;
    return terms;
  }();
  const auto nearest_whole = [](double real) { return real + kRounder - kRounder; };
  const auto two_to_the = [](double whole) {
    return std::bit_cast<double>((std::bit_cast<uint64_t>(whole + kRounder) + 1023) << 52);
  };
  x = x < -750 ? -750 : x > 750 ? 750 : x;
  const double doublings = nearest_whole(x * 0x1.71547652b82fep0);
  const double rest = x - doublings * kLn2High - doublings * kLn2Low;
  double sum = 0;
#pragma GCC unroll 14
  for (const double term : kSeries) sum = sum * rest + term;
  // In two halves, for the power alone may be out of range.
  const double half = nearest_whole(doublings / 2);
  return sum * two_to_the(half) * two_to_the(doublings - half);
}

// By squaring. Whole numbers are unsigned here, so that they wrap.
template <class Number>
Number power(Number base, uint64_t exponent) {
  Number result = 1;
  for (; exponent != 0; exponent >>= 1) {
    if (exponent & 1) result *= base;
    base *= base;
  }
  return result;
}

template <class Number>
struct Division {
  Number quotient = 0;
  Number remainder = 0;
};

inline Division<Word> divide_down(Word a, Word b) {
  if (b == 0 || a == INT64_MIN) return {};
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return {a / b - (rounded_up ? 1 : 0), a % b + (rounded_up ? b : 0)};
}

inline Division<double> divide_down(double a, double b) {
  // fmod is exact, and takes a turn of its loop for each bit of the quotient.
  const bool is_short = std::abs(a / b) < kWholeLimit;
  if (!is_short) return {};
  const double remainder = std::fmod(a, b);
  const double quotient = std::round((a - remainder) / b);
  const bool rounded_up = remainder != 0 && (a < 0) != (b < 0);
  return rounded_up ? Division{quotient - 1, remainder + b} : Division{quotient, remainder};
}

// Calls `apply` with the step's function of three Words. The step must be one that reads no entry.
template <class Apply>
void with_operation(const Step& step, const Program& program, const Apply& apply) {
  const auto on_reals = [&](auto function) {
    apply([function](Word a, Word b, Word /*c*/) {
      return to_word(function(to_real(a), to_real(b)));
    });
  };
  const auto on_signed = [&](auto function) {
    if (step.on_reals) return on_reals(function);
    apply([function](Word a, Word b, Word /*c*/) -> Word { return function(a, b); });
  };
  const auto wrapping = [&](auto function) {
    if (step.on_reals) return on_reals(function);
    apply([function](uint64_t a, uint64_t b, Word /*c*/) -> Word { return function(a, b); });
  };
  switch (step.op) {
    case Op::kLookUp:
      return apply([table = std::span(program.tables[step.constant])](uint64_t i, Word, Word) {
        return table[std::min<uint64_t>(i, table.size() - 1)];
      });
    case Op::kSelect:
      return apply([](Word condition, Word a, Word b) { return condition != 0 ? a : b; });
    case Op::kToReal:
      return apply([](Word a, Word, Word) { return to_word(static_cast<double>(a)); });
    case Op::kToWhole:
      return on_reals(
          [](double a, double) { return std::abs(a) < kWholeLimit ? static_cast<Word>(a) : 0; });
    case Op::kAdd:
      return wrapping(std::plus());
    case Op::kSubtract:
      return wrapping(std::minus());
    case Op::kMultiply:
      return wrapping(std::multiplies());
    case Op::kDivide:
      return on_reals(std::divides());
    case Op::kFloorDivide:
      return on_signed([](auto a, auto b) { return divide_down(a, b).quotient; });
    case Op::kModulo:
      return on_signed([](auto a, auto b) { return divide_down(a, b).remainder; });
    case Op::kPower:
      if (!step.on_reals)
        return apply([](uint64_t a, Word b, Word) -> Word { return power(a, b); });
      return apply([](Word a, Word b, Word) {
        return to_word(b < 0 ? 1 / power(to_real(a), -static_cast<uint64_t>(b))
                             : power(to_real(a), b));
      });
    case Op::kMin:
      return on_signed([](auto a, auto b) { return b < a ? b : a; });
    case Op::kMax:
      return on_signed([](auto a, auto b) { return a < b ? b : a; });
    case Op::kAbs:
      if (step.on_reals) return on_reals([](double a, double) { return std::abs(a); });
      return apply(
          [](Word a, Word, Word) -> Word { return a < 0 ? -static_cast<uint64_t>(a) : a; });
    case Op::kSqrt:
      return on_reals([](double a, double) { return std::sqrt(a); });
    case Op::kExp:
      return on_reals([](double a, double) { return exponential(a); });
    case Op::kLess:
      return on_signed(std::less());
    case Op::kLessOrEqual:
      return on_signed(std::less_equal());
    case Op::kEqual:
      return on_signed(std::equal_to());
    case Op::kNotEqual:
      return on_signed(std::not_equal_to());
    default:
      return apply([constant = step.constant](Word, Word, Word) { return constant; });
  }
}

}  // namespace sparsefeed::expression
