#include "support/expressions.h"

#include "expression/evaluator.h"
#include "expression/operations.h"
#include "support/games.h"

namespace sparsefeed::test {
namespace {

using expression::Variable;
using expression::Word;

constexpr size_t kEntries = 150;

const std::vector<chess::Record>& records() {
  static const std::vector<chess::Record> all = [] {
    const Entries games = random_games(1, 12);
    std::vector<chess::Record> packed(kEntries);
    for (size_t i = 0; i < kEntries; ++i) packed[i] = pack(games[i * games.size() / kEntries]);
    return packed;
  }();
  return all;
}

// Its results, or its error.
std::pair<std::vector<Word>, std::string> outcome(const expression::Expression& expression,
                                                  CpuLevel level) {
  const std::vector<uint8_t> placeholders(kEntries, 1);
  std::vector<Word> words(kEntries);
  try {
    expression::Evaluator(expression, level).run({records(), placeholders}, words);
  } catch (const Error& error) {
    return {{}, error.what()};
  }
  return {words, ""};
}

}  // namespace

std::string random_expression(Random& random, int depth) {
  const auto any = [&](std::initializer_list<std::string_view> options) {
    return std::data(options)[random.below(options.size())];
  };
  if (depth == 0 && random.below(2) == 0)
    return std::string(expression::kVariables[random.below(expression::kVariables.size())].name);
  if (depth == 0) {
    return std::string(any({"ply", "pieces", "0", "1", "3", "16", "40", "0.5", "2.5e-3", "1e300",
                            "4503599627370497", "count('Pq')", "ours('NR', 0xf0f0f0f0f0f0f0f0)"}));
  }
  const std::string_view form = any({"_ + _",
                                     "_ - _",
                                     "_ * _",
                                     "_ / _",
                                     "_ // _",
                                     "_ % _",
                                     "_ ** int(_)",
                                     "_ ** 2",
                                     "_ ** 3",
                                     "-_",
                                     "not _",
                                     "_ < _",
                                     "_ <= _ != _",
                                     "_ == _",
                                     "_ > _",
                                     "_ and _",
                                     "_ or _",
                                     "_ and _ and _",
                                     "_ if _ else _",
                                     "abs(_)",
                                     "min(_, _)",
                                     "max(_, _, _)",
                                     "int(_)",
                                     "sqrt(_)",
                                     "exp(_)",
                                     "sigmoid(_)",
                                     "[_, 7, _][int(_) % 3]",
                                     "[1, 0.25, 9][int(_)]",
                                     "_ in (_, 1)",
                                     "(m := _) * _ + m",
                                     "theirs('PK', int(_))"});
  std::string text = "(";
  for (const char letter : form) {
    text += letter == '_' ? random_expression(random, static_cast<int>(random.below(depth)))
                          : std::string(1, letter);
  }
  return text + ")";
}

std::string disagreement_over(const expression::Expression& expression) {
  const auto expected = outcome(expression, CpuLevel::kPortable);
  for (const CpuLevel level : supported_cpu_levels()) {
    if (outcome(expression, level) != expected) return std::string(to_string(level));
  }
  for (size_t i = 0; i < expected.first.size(); ++i) {
    const Word word = expected.first[i];
    const double value =
        expression.is_real() ? expression::to_real(word) : static_cast<double>(word);
    const auto ply = static_cast<double>(records()[i].ply);
    const auto pieces = static_cast<double>(chess::count(records()[i].occupied));
    const std::array<expression::Expression::Assumption, 2> facts = {
        {{Variable::kPly, {ply, ply}}, {Variable::kPieces, {pieces, pieces}}}};
    if (!expression.range_where({}).holds(value) || !expression.range_where(facts).holds(value))
      return fmt::format("{} is out of its range", value);
  }
  return "";
}

}  // namespace sparsefeed::test
