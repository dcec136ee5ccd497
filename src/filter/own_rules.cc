#include "filter/own_rules.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "expression/expression.h"

namespace sparsefeed::filter {

Balance Balance::of(std::span<const double> target, double factor) {
  // The sum of 33 of these is still finite.
  constexpr double kLargest = 1e300;
  const auto is_usable = [](double number) { return number >= 0 && number <= kLargest; };
  Balance balance{.factor = factor};
  if (target.size() != balance.target.size()) {
    fail(ErrorKind::kInvalidArgument,
         "balance: the target has {} numbers; give 33, for 0 to 32 pieces", target.size());
  }
  if (const auto bad = std::ranges::find_if_not(target, is_usable); bad != target.end()) {
    fail(ErrorKind::kInvalidArgument, "balance: the target for {} pieces is {}; give 0 to {}",
         bad - target.begin(), *bad, kLargest);
  }
  if (std::ranges::max(target) == 0)
    fail(ErrorKind::kInvalidArgument, "balance: the target is 0 for every piece count");
  if (!is_usable(factor) || factor == 0) {
    fail(ErrorKind::kInvalidArgument,
         "balance: the factor is {}; it must be above 0, and at most {}", factor, kLargest);
  }
  std::ranges::copy(target, balance.target.begin());
  return balance;
}

Keep parse_keep(std::string text) {
  return std::make_shared<expression::Expression>(expression::SourceText{"keep", std::move(text)},
                                                  expression::Use::kChance);
}

chess::Fields OwnRules::needs() const { return keep ? keep->needs() : chess::Fields(); }

bool OwnRules::names_placeholders() const {
  return keep && keep->names(expression::Variable::kPlaceholderZero);
}

bool OwnRules::names_source() const { return keep && keep->names(expression::Variable::kSource); }

std::map<std::string, std::string> OwnRules::describe() const {
  std::map<std::string, std::string> text;
  if (keep) text["keep"] = keep->standard_text();
  if (balance) {
    text["balance.target"] = fmt::format("{}", fmt::join(balance->target, ", "));
    text["balance.factor"] = fmt::format("{}", balance->factor);
  }
  return text;
}

}  // namespace sparsefeed::filter
