#include "expression/program_builder.h"

#include "expression/operations.h"

namespace sparsefeed::expression {

ProgramBuilder::ProgramBuilder() { add({.constant = 1}); }

Slot ProgramBuilder::add(Step step) {
  if (step.op == Op::kSelect) {
    const auto [condition, if_true, if_false] = step.operands;
    if (!range(condition).holds(0) || if_true == if_false) return if_true;
    if (range(condition).is_point()) return if_false;
  }
  if (const std::optional<Word> known = known_result(step))
    step = {.on_reals = step.gives_real(), .constant = *known};
  const auto [found, is_new] = slots_.try_emplace(key_of(step), static_cast<Slot>(ranges_.size()));
  if (is_new) {
    ranges_.push_back(range_of(step, program_, ranges_));
    program_.steps.push_back(step);
  }
  return found->second;
}

std::optional<Slot> ProgramBuilder::find(const Step& step) const {
  const auto found = slots_.find(key_of(step));
  return found == slots_.end() ? std::nullopt : std::optional(found->second);
}

Word ProgramBuilder::add_table(std::vector<Word> table) {
  program_.tables.push_back(std::move(table));
  return std::ssize(program_.tables) - 1;
}

std::optional<Word> ProgramBuilder::constant(Slot slot) const {
  const Step& step = program_.steps[slot];
  return step.op == Op::kConstant ? std::optional(step.constant) : std::nullopt;
}

std::optional<Word> ProgramBuilder::known_result(const Step& step) const {
  if (step.op <= Op::kRequire) return std::nullopt;
  std::optional<Word> result;
  const auto a = constant(step.operands[0]);
  const auto b = constant(step.operands[1]);
  const auto c = constant(step.operands[2]);
  if (a && b && c) {
    with_operation(step, program_, [&](auto function) { result = function(*a, *b, *c); });
  } else if (const Range all = range_of(step, program_, ranges_);
             all.is_point() && !step.gives_real()) {
    result = static_cast<Word>(all.least);
  }
  return result;
}

Program ProgramBuilder::finish(Slot result, const std::vector<Slot>& gates) && {
  std::vector<Step>& steps = program_.steps;
  std::vector<bool> needed(steps.size());
  needed[kAlways] = needed[result] = true;
  for (const Slot gate : gates) needed[gate] = true;
  for (size_t i = steps.size(); i-- > 0;) {
    if (steps[i].op == Op::kRequire) needed[i] = true;
    if (!needed[i]) continue;
    for (const Slot operand : steps[i].operands) needed[operand] = true;
  }

  std::vector<Slot> moved_to(steps.size());
  Slot kept = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!needed[i]) continue;
    for (Slot& operand : steps[i].operands) operand = moved_to[operand];
    moved_to[i] = kept;
    steps[kept++] = steps[i];
  }
  steps.resize(kept);
  steps.shrink_to_fit();
  program_.result = moved_to[result];
  for (const Slot gate : gates) program_.gates.push_back(moved_to[gate]);
  return std::move(program_);
}

}  // namespace sparsefeed::expression
