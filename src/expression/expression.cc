#include "expression/expression.h"

#include <algorithm>

namespace sparsefeed::expression {
namespace {

constexpr size_t kCostlyOperation = 16;

size_t operations_in(const Program& program) {
  size_t sum = 0;
  for (const Step& step : program.steps) {
    const bool is_costly =
        step.op == Op::kCount || step.op == Op::kExp || step.op == Op::kPower ||
        step.op == Op::kModulo || step.op == Op::kFloorDivide ||
        (step.op == Op::kVariable && info_of(static_cast<Variable>(step.constant)).needs_board);
    sum += is_costly ? kCostlyOperation : 1;
  }
  return sum;
}

std::vector<std::string> terms_of(const Node& tree, std::span<const Token> tokens) {
  if (tree.kind != Node::Kind::kAnd) return {standard_text(tokens)};
  tokens = tokens.first(tokens.size() - 1);
  // Brackets around the whole belong to no term.
  int open = 0;
  for (const Token& token : std::span(tokens.data(), tree.operators.front()))
    open += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
  std::vector<std::string> terms;
  terms.reserve(tree.operators.size() + 1);
  const Token* first = tokens.data() + open;
  for (const Token* keyword : tree.operators)
    terms.push_back(standard_text({std::exchange(first, keyword + 1), keyword}));
  terms.push_back(standard_text({first, tokens.data() + tokens.size() - open}));
  return terms;
}

}  // namespace

Expression::Expression(SourceText source, Use use) : source_(std::move(source)) {
  if (source_.text.size() > kLongestText) {
    fail(ErrorKind::kLimit, "{}: the expression has {} bytes; the limit is {}", source_.subject,
         source_.text.size(), kLongestText);
  }
  const std::vector<Token> tokens = split_into_tokens(source_);
  const Node tree = parse(source_, tokens);
  compiled_ = compile(source_, tree, use);
  if (const size_t operations = operations_in(program()); operations > kMostOperations) {
    fail(ErrorKind::kLimit, "{}: the expression takes {} operations; the limit is {}",
         source_.subject, operations, kMostOperations);
  }
  standard_text_ = expression::standard_text(tokens);
  terms_ = use == Use::kChance ? terms_of(tree, tokens) : std::vector{standard_text_};
}

chess::Fields Expression::needs() const {
  chess::Fields fields;
  for (size_t i = 0; i < kVariables.size(); ++i) {
    if (compiled_.variables[i]) fields = fields | kVariables[i].needs;
  }
  return fields;
}

Range Expression::range_where(std::span<const Assumption> assumptions) const {
  std::vector<Range> ranges;
  ranges.reserve(program().steps.size());
  for (const Step& step : program().steps) {
    const auto assumed = step.op != Op::kVariable
                             ? assumptions.end()
                             : std::ranges::find(assumptions, static_cast<Variable>(step.constant),
                                                 &Assumption::variable);
    ranges.push_back(assumed != assumptions.end() ? assumed->range
                                                  : range_of(step, program(), ranges));
  }
  return ranges[program().result];
}

}  // namespace sparsefeed::expression
