#pragma once

#include <span>
#include <vector>

#include "expression/program_builder.h"
#include "expression/source_text.h"

namespace sparsefeed::expression {

// True and false are whole. A mask is whole too, but may be too large for anything but count().
enum class Type : uint8_t { kWhole, kMask, kReal };

struct Value {
  Slot slot = kAlways;
  Type type = Type::kWhole;
};

std::string_view describe(Fault fault);

// Python's operations on numbers, as steps with the checks that they need. Not thread-safe.
class Arithmetic {
 public:
  // While it lives, only the entries for which `condition` is true come to the new steps.
  class Branch {
   public:
    Branch(Arithmetic& arithmetic, Value condition);
    Branch(const Branch&) = delete;
    Branch& operator=(const Branch&) = delete;
    ~Branch() { arithmetic_.guards_.pop_back(); }

   private:
    Arithmetic& arithmetic_;
  };

  explicit Arithmetic(const SourceText& source) : source_(source) {}

  // Errors from now on point at that byte of the text.
  Arithmetic& at(uint32_t place) {
    at_ = place;
    return *this;
  }

  Value whole(Word number) { return {builder_.add({.constant = number})}; }
  Value real(double number);

  // A step that looks at the entry. With `is_costly`, only at those that come here.
  Value load(Op op, Word constant, bool is_costly, Value mask = {});

  Value binary(Op op, Value a, Value b);
  Value unary(Op op, Value a);
  // For +, -, * and **. A mask is the lowest 64 bits of a number, which wrapping leaves right.
  Value mask(Op op, Value a, Value b);
  Value sigmoid(Value a);
  Value truth(Value a);  // whole, and 0 where it is false
  Value negation(Value a) { return binary(Op::kEqual, a, whole(0)); }
  Value select(Value condition, Value if_true, Value if_false);
  Value item(std::span<const Value> items, Value index);

  // Whether an entry comes here.
  Value reached() const { return {guards_.back()}; }
  void require(Value condition, Fault fault);
  void require_below(Value a, double size, Fault fault);

  Program finish(Value result, const std::vector<Slot>& gates) && {
    return std::move(builder_).finish(result.slot, gates);
  }

 private:
  // Without checks.
  Value step(Op op, Value a, Value b = {});
  Value as(Type type, Value a);
  Value power(Value base, Value exponent);
  Value checked(Op op, Value a, Value b);

  const SourceText& source_;
  ProgramBuilder builder_;
  std::vector<Slot> guards_ = {kAlways};  // each lets in no more than the one before
  uint32_t at_ = 0;
};

}  // namespace sparsefeed::expression
