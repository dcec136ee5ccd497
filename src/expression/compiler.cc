#include "expression/compiler.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <list>
#include <map>

#include "base/nearest.h"
#include "expression/arithmetic.h"

namespace sparsefeed::expression {
namespace {

// What a symbol or a function's name stands for.
using Spelling = std::pair<std::string_view, Op>;

constexpr auto kOperators = std::to_array<Spelling>({{"+", Op::kAdd},
                                                     {"-", Op::kSubtract},
                                                     {"*", Op::kMultiply},
                                                     {"/", Op::kDivide},
                                                     {"//", Op::kFloorDivide},
                                                     {"%", Op::kModulo},
                                                     {"**", Op::kPower},
                                                     {"<", Op::kLess},
                                                     {">", Op::kLess},
                                                     {"<=", Op::kLessOrEqual},
                                                     {">=", Op::kLessOrEqual},
                                                     {"==", Op::kEqual},
                                                     {"!=", Op::kNotEqual}});
constexpr auto kFunctions = std::to_array<Spelling>({{"abs", Op::kAbs},
                                                     {"min", Op::kMin},
                                                     {"max", Op::kMax},
                                                     {"int", Op::kToWhole},
                                                     {"sqrt", Op::kSqrt},
                                                     {"exp", Op::kExp},
                                                     {"sigmoid", Op::kExp},
                                                     {"count", Op::kCount},
                                                     {"ours", Op::kCount},
                                                     {"theirs", Op::kCount}});

// What other tools and plain chess words call things.
constexpr auto kMeant = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"result", "outcome"},
     {"wdl", "outcome"},
     {"eval", "score"},
     {"check", "in_check"},
     {"stm", "white_to_move"},
     {"piece_count", "pieces"},
     {"halfmove", "rule50"},
     {"fullmove", "ply // 2 + 1"},
     {"random", "to end with the chance itself, as in `ply > 16 and 0.5`"}});

std::optional<Op> op_named(std::span<const Spelling> ops, std::string_view name) {
  const auto found = std::ranges::find(ops, name, &Spelling::first);
  return found == ops.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Variable> variable_named(std::string_view name) {
  const auto* const found = std::ranges::find(kVariables, name, &VariableInfo::name);
  if (found == kVariables.end()) return std::nullopt;
  return static_cast<Variable>(found - kVariables.begin());
}

class Compiler {
 public:
  Compiler(const SourceText& source, Use use) : source_(source), use_(use), math_(source) {}

  Compiled run(const Node& tree) && {
    std::vector<Slot> gates;
    const bool has_terms = tree.kind == Node::Kind::kAnd && use_ == Use::kChance;
    Value result = has_terms ? connective(tree, &gates) : value_of(tree);
    math_.at(tree.token->at);
    if (use_ == Use::kChance) {
      result =
          math_.binary(Op::kMin, math_.binary(Op::kMax, result, math_.whole(0)), math_.whole(1));
      result = math_.binary(Op::kMultiply, result, math_.whole(Word{1} << 31));
    } else if (result.type == Type::kReal) {
      math_.require_below(result, std::numeric_limits<float>::max(), Fault::kLargeColumn);
      return {std::move(math_).finish(result, {}), variables_};
    }
    result = math_.unary(Op::kToWhole, result);
    return {std::move(math_).finish(result, gates), variables_};
  }

 private:
  struct Local {
    Value value;
    Value is_assigned;
  };

  Value value_of(const Node& node) {
    using enum Node::Kind;
    switch (node.kind) {
      case kLeaf:
        return leaf(*node.token);
      case kCall:
        return call(node);
      case kIndex: {
        const std::vector<Value> items = values_of(node.operands[0]);
        const Value index = value_of(node.operands[1]);
        return at(node).item(items, index);
      }
      case kAssignment:
        return assignment(node);
      case kUnary:
        return unary(node);
      case kArithmetic:
        return arithmetic(node);
      case kComparison:
        return comparison(node);
      case kAnd:
      case kOr:
        return connective(node);
      case kConditional:
        return conditional(node);
      case kList:
        break;
    }
    source_.refuse(node.token->at, "a list is no number; index it, or put it after in");
  }

  std::vector<Value> values_of(const Node& list) {
    std::vector<Value> values;
    values.reserve(list.operands.size());
    for (const Node& item : list.operands) values.push_back(value_of(item));
    return values;
  }

  Value leaf(const Token& token) {
    math_.at(token.at);
    if (token.kind == Token::Kind::kReal) return math_.real(token.real);
    if (token.kind == Token::Kind::kWhole) {
      const bool is_large = token.whole >= static_cast<uint64_t>(kWholeLimit);
      return {math_.whole(static_cast<Word>(token.whole)).slot,
              is_large ? Type::kMask : Type::kWhole};
    }
    if (token.kind == Token::Kind::kString)
      source_.refuse(token.at, "letters in quotes go only into count(), ours() and theirs()");
    if (token.text == "True" || token.text == "False") return math_.whole(token.text == "True");
    if (const auto local = locals_.find(token.text); local != locals_.end()) {
      math_.require(local->second.is_assigned, Fault::kUnassigned);
      return local->second.value;
    }
    if (const std::optional<Variable> variable = variable_named(token.text))
      return load(*variable, token);
    if (op_named(kFunctions, token.text))
      source_.refuse(token.at, fmt::format("{0} is a function; write {0}(...)", token.text));
    std::vector<std::string_view> names = {"True", "False"};
    for (const VariableInfo& variable : kVariables) names.push_back(variable.name);
    for (const auto& [name, local] : locals_) names.push_back(name);
    refuse_unknown("name", token, names);
  }

  Value load(Variable variable, const Token& token) {
    if (variable == Variable::kPlaceholderZero && use_ == Use::kColumn)
      source_.refuse(token.at, "placeholder_zero needs the entry before, so only keep has it");
    variables_.set(static_cast<size_t>(variable));
    const Value value =
        math_.load(Op::kVariable, static_cast<Word>(variable), info_of(variable).needs_board);
    return variable == Variable::kOutcome ? math_.binary(Op::kMultiply, value, math_.real(0.5))
                                          : value;
  }

  Value call(const Node& node) {
    const Token& name = *node.token;
    const std::optional<Op> op = op_named(kFunctions, name.text);
    if (!op) {
      if (variable_named(name.text))
        source_.refuse(name.at, fmt::format("{} is no function; leave out the (...)", name.text));
      std::vector<std::string_view> names;
      names.reserve(kFunctions.size());
      for (const auto& function : kFunctions) names.push_back(function.first);
      refuse_unknown("function", name, names);
    }
    if (op == Op::kCount) return count(node);
    if (op == Op::kMin || op == Op::kMax) return extreme(*op, node);
    if (node.operands.size() != 1)
      source_.refuse(name.at, fmt::format("{} takes one number", name.text));
    const Value operand = value_of(node.operands[0]);
    return name.text == "sigmoid" ? at(node).sigmoid(operand) : at(node).unary(*op, operand);
  }

  Value extreme(Op op, const Node& node) {
    const bool has_list = node.operands.size() == 1 && node.operands[0].kind == Node::Kind::kList;
    const std::vector<Value> values = values_of(has_list ? node.operands[0] : node);
    if (values.size() < (has_list ? 1 : 2))
      source_.refuse(node.token->at, fmt::format("{} takes two numbers or more", node.token->text));
    Value result = values[0];
    for (const Value value : std::span(values).subspan(1))
      result = at(node).binary(op, result, value);
    return result;
  }

  Value count(const Node& node) {
    const std::string_view name = node.token->text;
    if (node.operands.empty() || node.operands.size() > 2 ||
        node.operands[0].token->kind != Token::Kind::kString) {
      source_.refuse(node.token->at, fmt::format("{0} takes letters in quotes, and perhaps a mask "
                                                 "of squares: {0}(\"NB\") or {0}(\"P\", 0xff00)",
                                                 name));
    }
    const Token& letters = *node.operands[0].token;
    if (letters.text.empty()) source_.refuse(letters.at, "there are no letters");
    PieceChoice choice{.by_turn = name != "count"};
    for (size_t i = 0; i < letters.text.size(); ++i) {
      const size_t piece = std::string_view("PNBRQKpnbrqk").find(letters.text[i]);
      if (piece == std::string_view::npos)
        source_.refuse(letters.at + 1 + i, "the letters of pieces are PNBRQK and pnbrqk");
      const size_t side = name == "count" ? piece / 6 : name == "theirs" ? 1 : 0;
      choice.types[side] |= static_cast<uint16_t>(1 << piece % 6);
    }
    const Value mask = node.operands.size() == 2 ? mask_of(node.operands[1]) : math_.whole(-1);
    return at(node).load(Op::kCount, std::bit_cast<Word>(choice), true, mask);
  }

  Value mask_of(const Node& node) {
    const auto may_wrap = [](const Token* symbol) { return symbol->text.find_first_of("/%") != 0; };
    if (node.kind != Node::Kind::kArithmetic || !std::ranges::all_of(node.operators, may_wrap))
      return value_of(node);
    Value result = mask_of(node.operands[0]);
    for (size_t i = 0; i < node.operators.size(); ++i) {
      const Op op = op_named(kOperators, node.operators[i]->text).value();
      const Node& right = node.operands[i + 1];
      const Value operand = op == Op::kPower ? value_of(right) : mask_of(right);
      result = math_.at(node.operators[i]->at).mask(op, result, operand);
    }
    return result;
  }

  Value assignment(const Node& node) {
    const std::string_view name = node.token->text;
    if (variable_named(name) || op_named(kFunctions, name) || name == "True" || name == "False")
      source_.refuse(node.token->at, fmt::format("the name {} is taken; choose another", name));
    const Value value = value_of(node.operands[0]);
    const Value here = at(node).reached();
    const auto [found, is_new] = locals_.try_emplace(name, Local{value, here});
    if (Local& local = found->second; here.slot == kAlways) {
      local = {value, here};
    } else if (!is_new) {
      local = {math_.select(here, value, local.value), math_.select(here, here, local.is_assigned)};
    }
    return value;
  }

  Value unary(const Node& node) {
    const Value operand = value_of(node.operands[0]);
    if (node.token->is("not")) return at(node).negation(operand);
    return at(node).binary(Op::kMultiply, math_.whole(node.token->is("-") ? -1 : 1), operand);
  }

  Value arithmetic(const Node& node) {
    Value result = value_of(node.operands[0]);
    for (size_t i = 0; i < node.operators.size(); ++i)
      result = apply(*node.operators[i], result, value_of(node.operands[i + 1]));
    return result;
  }

  Value apply(const Token& symbol, Value a, Value b) {
    if (symbol.text[0] == '>') std::swap(a, b);
    return math_.at(symbol.at).binary(op_named(kOperators, symbol.text).value(), a, b);
  }

  Value comparison(const Node& node) {
    Value result = math_.whole(1);
    Value left = value_of(node.operands[0]);
    std::list<Arithmetic::Branch> branches;
    for (size_t i = 0; i < node.operators.size(); ++i) {
      const Token& symbol = *node.operators[i];
      const Node& right = node.operands[i + 1];
      Value holds;
      if (symbol.is("in") || symbol.is("not")) {
        if (right.kind != Node::Kind::kList || &right != &node.operands.back())
          source_.refuse(symbol.at,
                         "in needs a list to end the comparison, such as (1, 2) or (1,)");
        holds = math_.whole(0);
        for (const Value item : values_of(right)) {
          holds = math_.at(symbol.at).select(holds, holds, math_.binary(Op::kEqual, left, item));
        }
        if (symbol.is("not")) holds = math_.negation(holds);
      } else {
        const Value value = value_of(right);
        holds = apply(symbol, std::exchange(left, value), value);
      }
      result = math_.select(result, holds, math_.whole(0));
      branches.emplace_back(math_, holds);
    }
    return result;
  }

  // `and` or `or`.
  Value connective(const Node& node, std::vector<Slot>* gates = nullptr) {
    const bool is_and = node.kind == Node::Kind::kAnd;
    Value result = value_of(node.operands[0]);
    std::list<Arithmetic::Branch> branches;
    for (const Node& operand : std::span(node.operands).subspan(1)) {
      const Value latest = is_and ? at(node).truth(result) : at(node).negation(result);
      if (gates != nullptr) gates->push_back(latest.slot);
      branches.emplace_back(math_, latest);
      const Value next = value_of(operand);
      const Value zero = result.type == Type::kReal ? math_.real(0) : math_.whole(0);
      result = is_and ? at(node).select(result, next, zero) : at(node).select(result, result, next);
    }
    return result;
  }

  Value conditional(const Node& node) {
    const Value condition = value_of(node.operands[1]);
    const auto value_where = [&](Value holds, const Node& operand) {
      const Arithmetic::Branch branch(math_, holds);
      return value_of(operand);
    };
    const Value if_true = value_where(condition, node.operands[0]);
    const Value if_false = value_where(at(node).negation(condition), node.operands[2]);
    return at(node).select(condition, if_true, if_false);
  }

  Arithmetic& at(const Node& node) { return math_.at(node.token->at); }

  [[noreturn]] void refuse_unknown(std::string_view what, const Token& token,
                                   const std::vector<std::string_view>& names) const {
    const auto* const known =
        std::ranges::find(kMeant, token.text, [](auto pair) { return pair.first; });
    const std::optional<std::string_view> meant =
        known != kMeant.end()
            ? known->second
            : nearest(token.text, names, std::max<size_t>(1, token.text.size() / 3));
    // The first names are the language's own.
    const auto own = std::span(names).first(std::min(names.size(), kVariables.size() + 2));
    const std::string problem =
        fmt::format("unknown {} {}; {}", what, quote(token.text),
                    meant ? fmt::format("did you mean {}?", *meant)
                          : fmt::format("the {}s are {}", what, fmt::join(own, ", ")));
    source_.refuse(token.at, problem);
  }

  const SourceText& source_;
  Use use_;
  Arithmetic math_;
  std::map<std::string_view, Local> locals_;
  std::bitset<kVariables.size()> variables_;
};

}  // namespace

Compiled compile(const SourceText& source, const Node& tree, Use use) {
  return Compiler(source, use).run(tree);
}

}  // namespace sparsefeed::expression
