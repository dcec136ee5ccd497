#include "expression/arithmetic.h"

#include <algorithm>

#include "expression/operations.h"

namespace sparsefeed::expression {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Type common_type(Value a, Value b) { return std::max(a.type, b.type); }

}  // namespace

std::string_view describe(Fault fault) {
  return std::array{"division by zero",
                    "the root of a negative number",
                    "a negative exponent in a mask",
                    "the index is out of range",
                    "the name has no value, for its := was passed over",
                    "a whole number or a quotient of 9e18 or more",
                    "a number that is too large",
                    "a number that is too large for float32"}[static_cast<size_t>(fault)];
}

Arithmetic::Branch::Branch(Arithmetic& arithmetic, Value condition) : arithmetic_(arithmetic) {
  arithmetic.guards_.push_back(
      arithmetic.select(arithmetic.reached(), arithmetic.truth(condition), arithmetic.whole(0))
          .slot);
}

Value Arithmetic::real(double number) {
  return {builder_.add({.on_reals = true, .constant = to_word(number)}), Type::kReal};
}

Value Arithmetic::load(Op op, Word constant, bool is_costly, Value mask) {
  if (mask.type == Type::kReal) source_.refuse(at_, "a mask must be a whole number");
  Step step{.op = op, .operands = {kAlways, mask.slot}, .constant = constant};
  if (!is_costly) return {builder_.add(step)};
  for (const Slot guard : guards_) {
    step.operands[0] = guard;
    if (const std::optional<Slot> earlier = builder_.find(step)) return {*earlier};
  }
  return {builder_.add(step)};
}

Value Arithmetic::binary(Op op, Value a, Value b) {
  if (op == Op::kPower) return power(a, b);
  const bool on_reals = op == Op::kDivide || common_type(a, b) == Type::kReal;
  a = as(on_reals ? Type::kReal : Type::kWhole, a);
  b = as(a.type, b);
  if (op == Op::kDivide || op == Op::kFloorDivide || op == Op::kModulo) {
    require(step(Op::kNotEqual, b, as(b.type, whole(0))), Fault::kDivisionByZero);
    if (op == Op::kDivide) return checked(op, a, b);
    if (on_reals) require_below(step(Op::kDivide, a, b), kWholeLimit, Fault::kLargeWhole);
  }
  const bool grows = op == Op::kAdd || op == Op::kSubtract || op == Op::kMultiply;
  return grows ? checked(op, a, b) : step(op, a, b);
}

Value Arithmetic::unary(Op op, Value a) {
  if (a.type != Type::kReal) {
    a = as(op == Op::kSqrt || op == Op::kExp ? Type::kReal : Type::kWhole, a);
    if (op == Op::kToWhole) return a;
  }
  if (op == Op::kToWhole) require_below(a, kWholeLimit, Fault::kLargeWhole);
  if (op == Op::kSqrt) require(step(Op::kLessOrEqual, real(0), a), Fault::kNegativeRoot);
  return op == Op::kExp ? checked(op, a, {}) : step(op, a);
}

Value Arithmetic::mask(Op op, Value a, Value b) {
  if (common_type(a, b) == Type::kReal) return binary(op, a, b);
  if (op == Op::kPower) require(binary(Op::kLessOrEqual, whole(0), b), Fault::kNegativeExponent);
  return {step(op, a, b).slot, Type::kMask};
}

// An infinite power gives 0, as it should.
Value Arithmetic::sigmoid(Value a) {
  const Value power = step(Op::kExp, step(Op::kMultiply, real(-1), as(Type::kReal, a)));
  return step(Op::kDivide, real(1), step(Op::kAdd, real(1), power));
}

Value Arithmetic::truth(Value a) {
  return a.type == Type::kReal ? step(Op::kNotEqual, a, real(0)) : Value{a.slot};
}

Value Arithmetic::select(Value condition, Value if_true, Value if_false) {
  const Type type = common_type(if_true, if_false);
  return {builder_.add({Op::kSelect,
                        type == Type::kReal,
                        {truth(condition).slot, as(type, if_true).slot, as(type, if_false).slot}}),
          type};
}

Value Arithmetic::item(std::span<const Value> items, Value index) {
  if (items.empty()) source_.refuse(at_, "the list is empty");
  if (index.type == Type::kReal) source_.refuse(at_, "an index must be whole; use // or int()");
  const Value size = whole(std::ssize(items));
  require(binary(Op::kLess, index, size), Fault::kIndex);
  require(binary(Op::kLessOrEqual, whole(-std::ssize(items)), index), Fault::kIndex);
  index = select(step(Op::kLess, index, whole(0)), step(Op::kAdd, index, size), index);

  // The constants go into a table, and each other item is chosen by itself.
  const Type type = std::ranges::max(items, {}, &Value::type).type;
  std::vector<Word> table;
  for (const Value one : items) table.push_back(builder_.constant(as(type, one).slot).value_or(0));
  const Word number = builder_.add_table(std::move(table));
  Value chosen{builder_.add({Op::kLookUp, type == Type::kReal, {index.slot}, number}), type};
  for (Word i = 0; i < std::ssize(items); ++i) {
    if (!builder_.constant(items[i].slot))
      chosen = select(step(Op::kEqual, index, whole(i)), items[i], chosen);
  }
  return chosen;
}

void Arithmetic::require(Value condition, Fault fault) {
  const Range range = builder_.range(condition.slot);
  if (!range.holds(0) || std::ranges::count(guards_, condition.slot) > 0) return;
  if (range.is_point() && guards_.back() == kAlways) source_.refuse(at_, describe(fault));
  builder_.add(
      {Op::kRequire, false, {guards_.back(), condition.slot}, static_cast<Word>(fault), at_});
}

void Arithmetic::require_below(Value a, double size, Fault fault) {
  require(step(Op::kLess, step(Op::kAbs, a), real(size)), fault);
}

Value Arithmetic::step(Op op, Value a, Value b) {
  const Step made{op, a.type == Type::kReal, {a.slot, b.slot}};
  return {builder_.add(made), made.gives_real() ? Type::kReal : Type::kWhole};
}

Value Arithmetic::as(Type type, Value a) {
  if (a.type == Type::kMask && type != Type::kMask)
    source_.refuse(
        at_,
        "a whole number of 9e18 or more can only be a mask, within count(), ours() or theirs()");
  return type == Type::kReal && a.type != type ? step(Op::kToReal, a) : Value{a.slot, type};
}

Value Arithmetic::power(Value base, Value exponent) {
  if (exponent.type == Type::kReal)
    source_.refuse(at_, "an exponent must be whole; there are also sqrt() and exp()");
  exponent = as(Type::kWhole, exponent);
  if (builder_.constant(exponent.slot) == 2) return binary(Op::kMultiply, base, base);
  const bool may_divide = builder_.range(exponent.slot).least < 0;
  base = as(may_divide || base.type == Type::kReal ? Type::kReal : Type::kWhole, base);
  require(select(base, whole(1), step(Op::kLessOrEqual, whole(0), exponent)),
          Fault::kDivisionByZero);
  return checked(Op::kPower, base, exponent);
}

// A whole result is checked by the same step on real numbers, which do not wrap.
Value Arithmetic::checked(Op op, Value a, Value b) {
  const Value result = step(op, a, b);
  if (result.type == Type::kReal) {
    require_below(result, kInfinity, Fault::kLargeReal);
  } else {
    require_below(step(op, as(Type::kReal, a), op == Op::kPower ? b : as(Type::kReal, b)),
                  kWholeLimit, Fault::kLargeWhole);
  }
  return result;
}

}  // namespace sparsefeed::expression
