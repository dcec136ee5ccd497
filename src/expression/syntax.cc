#include "expression/syntax.h"

#include <algorithm>

namespace sparsefeed::expression {
namespace {

using enum Node::Kind;
using Symbols = std::initializer_list<std::string_view>;

// A method for each level of precedence, from the loosest to the tightest.
class Parser {
 public:
  Parser(const SourceText& source, std::span<const Token> tokens)
      : source_(source), next_(tokens.data()) {}

  Node whole() {
    if (next_->kind == Token::Kind::kEnd)
      fail(ErrorKind::kInvalidArgument, "{}: the expression is empty", source_.subject);
    Node node = conditional();
    if (next_->is(":=")) source_.refuse(next_->at, "write this as (name := value)");
    if (next_->is(",")) source_.refuse(next_->at, "join conditions with and, not with a comma");
    if (next_->kind != Token::Kind::kEnd) refuse("an operator such as and");
    return node;
  }

 private:
  using Rule = Node (Parser::*)();

  Node assignment() {
    if (next_->kind != Token::Kind::kName || !next_[1].is(":=")) return conditional();
    const Token* name = next_;
    next_ += 2;
    return with_operand({kAssignment, name}, conditional());
  }

  Node conditional() {
    Node value = disjunction();
    const Token* keyword = take({"if"});
    if (keyword == nullptr) return value;
    Node node = with_operand({kConditional, keyword}, std::move(value));
    node.operands.push_back(disjunction());
    expect("else");
    return with_operand(std::move(node), nested(&Parser::conditional));
  }

  Node disjunction() { return run(kOr, {"or"}, &Parser::conjunction); }
  Node conjunction() { return run(kAnd, {"and"}, &Parser::negation); }

  Node negation() {
    if (const Token* keyword = take({"not"}))
      return with_operand({kUnary, keyword}, nested(&Parser::negation));
    return run(kComparison, {"<", "<=", ">", ">=", "==", "!=", "in", "not"}, &Parser::sum);
  }

  Node sum() { return run(kArithmetic, {"+", "-"}, &Parser::product); }
  Node product() { return run(kArithmetic, {"*", "/", "//", "%"}, &Parser::signed_power); }

  Node signed_power() {
    if (const Token* sign = take({"-", "+"}))
      return with_operand({kUnary, sign}, nested(&Parser::signed_power));
    Node base = indexed();
    const Token* stars = take({"**"});
    if (stars == nullptr) return base;
    return with_operand(with_operand({kArithmetic, stars, {}, {stars}}, std::move(base)),
                        nested(&Parser::signed_power));
  }

  Node indexed() {
    Node node = atom();
    while (const Token* bracket = take({"["})) {
      if (node.kind != kList || node.token->is("{"))
        source_.refuse(bracket->at, "only a list of numbers can be indexed, as in [1, 2, 3][i]");
      node = with_operand({kIndex, bracket}, std::move(node));
      node.operands.push_back(nested(&Parser::assignment));
      expect("]");
    }
    return node;
  }

  Node atom() {
    if (const Token* bracket = take({"(", "[", "{"})) {
      Node list = items({kList, bracket}, bracket->is("(") ? ")" : bracket->is("[") ? "]" : "}");
      const bool only_groups = bracket->is("(") && list.operands.size() == 1 && !next_[-2].is(",");
      return only_groups ? std::move(list.operands[0]) : std::move(list);
    }
    if (next_->kind == Token::Kind::kSymbol || next_->kind == Token::Kind::kEnd) refuse("a value");
    const Token* token = next_++;
    if (token->kind == Token::Kind::kName && take({"("})) return items({kCall, token}, ")");
    return {kLeaf, token};
  }

  Node items(Node node, std::string_view closer) {
    while (!next_->is(closer)) {
      node.operands.push_back(nested(&Parser::assignment));
      if (take({","}) == nullptr) break;
    }
    expect(closer);
    return node;
  }

  Node run(Node::Kind kind, Symbols operators, Rule operand) {
    Node node = with_operand({kind}, (this->*operand)());
    while (const Token* found = take(operators)) {
      if (found->is("not") && take({"in"}) == nullptr)
        source_.refuse(found->at, "join conditions with and, or write not in");
      node.token = found;
      node.operators.push_back(found);
      node.operands.push_back((this->*operand)());
    }
    return node.operators.empty() ? std::move(node.operands[0]) : std::move(node);
  }

  Node nested(Rule rule) {
    if (++depth_ > kDeepestNesting) {
      source_.refuse(next_->at, fmt::format("it is nested more than {} deep", kDeepestNesting),
                     ErrorKind::kLimit);
    }
    Node node = (this->*rule)();
    --depth_;
    return node;
  }

  static Node with_operand(Node node, Node operand) {
    node.operands.push_back(std::move(operand));
    return node;
  }

  const Token* take(Symbols symbols) {
    const auto is_next = [&](std::string_view symbol) { return next_->is(symbol); };
    return std::ranges::any_of(symbols, is_next) ? next_++ : nullptr;
  }

  void expect(std::string_view symbol) {
    if (take({symbol}) == nullptr) refuse(quote(symbol));
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    source_.refuse(next_->at,
                   fmt::format("expected {}, not {}", wanted,
                               next_->kind == Token::Kind::kEnd ? "the end" : quote(next_->text)));
  }

  const SourceText& source_;
  const Token* next_;
  int depth_ = 0;
};

}  // namespace

Node parse(const SourceText& source, std::span<const Token> tokens) {
  return Parser(source, tokens).whole();
}

}  // namespace sparsefeed::expression
