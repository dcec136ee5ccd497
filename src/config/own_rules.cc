#include "config/own_rules.h"

#include "expression/expression.h"

namespace sparsefeed::config {

filter::OwnRules read_own_rules(const Table& table) {
  filter::OwnRules rules;
  if (const Value* keep = table.find("keep")) {
    const std::string& text = keep->text();
    rules.keep = keep->blame([&] { return filter::parse_keep(text); });
  }
  if (const Value* given = table.find("balance")) {
    const Table balance = given->table({"target", "factor"});
    std::vector<double> target;
    for (const Value& number : balance.at("target").list()) target.push_back(number.number());
    const Value* given_factor = balance.find("factor");
    const double factor = given_factor ? given_factor->number() : filter::Balance::kDefaultFactor;
    rules.balance = given->blame([&] { return filter::Balance::of(target, factor); });
  }
  return rules;
}

void add_entries(const filter::OwnRules& rules, Value::Entries& table) {
  if (rules.keep) table.add("keep", rules.keep->source().text);
  if (!rules.balance) return;
  Value::List target;
  for (const double number : rules.balance->target) target.items.push_back({number, {}});
  Value::Entries balance;
  balance.add("target", std::move(target));
  balance.add("factor", rules.balance->factor);
  table.add("balance", std::move(balance));
}

}  // namespace sparsefeed::config
