#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "expression/ranges.h"

namespace sparsefeed::expression {

// Collects a program's steps. It leaves out those that are repeated, that are not needed, or whose
// result is known. Not thread-safe.
class ProgramBuilder {
 public:
  ProgramBuilder();

  // The slot that has the step's result.
  Slot add(Step step);
  std::optional<Slot> find(const Step& step) const;

  // Returns its number, for a step that looks it up.
  Word add_table(std::vector<Word> table);

  const Range& range(Slot slot) const { return ranges_[slot]; }
  std::optional<Word> constant(Slot slot) const;

  Program finish(Slot result, const std::vector<Slot>& gates) &&;

 private:
  using Key = std::tuple<Op, bool, std::array<Slot, 3>, Word>;

  static Key key_of(const Step& step) {
    return {step.op, step.on_reals, step.operands, step.constant};
  }

  std::optional<Word> known_result(const Step& step) const;

  Program program_;
  std::vector<Range> ranges_;
  std::map<Key, Slot> slots_;
};

}  // namespace sparsefeed::expression
