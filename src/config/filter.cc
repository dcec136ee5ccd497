#include "config/filter.h"

#include <climits>

#include "base/nearest.h"

namespace sparsefeed::config {
namespace {

using chess::Convention;

constexpr const char* kWithoutEffect = "param_index";

// The one list of the names.
template <class Visit>
void for_each_setting(filter::Settings& settings, const Visit& visit) {
  visit("filtered", settings.filtered);
  visit("random_fen_skipping", settings.random_fen_skipping);
  visit("wld_filtered", settings.wld_filtered);
  visit("early_fen_skipping", settings.early_fen_skipping);
  visit("soft_early_fen_skipping", settings.soft_early_fen_skipping);
  visit("simple_eval_skipping", settings.simple_eval_skipping);
  int without_effect = 0;
  visit(kWithoutEffect, without_effect);
  for (size_t i = 0; i < settings.pc_y.size(); ++i)
    visit(fmt::format("pc_y{}", i), settings.pc_y[i]);
  for (size_t i = 0; i < settings.ply_curve.size(); ++i) {
    visit(fmt::format("ply_x{}", i + 1), settings.ply_curve[i].x);
    visit(fmt::format("ply_y{}", i + 1), settings.ply_curve[i].y);
  }
  visit("skip_no_score", settings.skip_no_score);
  visit("skip_placeholder_zero", settings.skip_placeholder_zero);
  visit("balance_piece_counts", settings.balance_piece_counts);
}

// Other tools' rules are for `keep`, and the words in a name tell which example to give.
std::string keep_like(std::string_view name) {
  const auto has = [&](std::string_view word) { return name.find(word) != std::string_view::npos; };
  if (has("score") || has("eval")) return has("min") ? "abs(score) >= 50" : "abs(score) <= 3000";
  if (has("ply")) return has("max") ? "ply <= 200" : "ply >= 16";
  if (has("piece")) return has("max") ? "pieces <= 24" : "pieces >= 4";
  if (has("check")) return "not in_check";
  if (has("captur") || has("tactical")) return "not (capture or promotion)";
  if (has("castl")) return "not castling";
  return "ply >= 16 and abs(score) <= 3000";
}

void refuse_rules_for_keep(const Value& table, const Names& names) {
  const auto& [keys, values] = table.entries();
  for (size_t i = 0; i < keys.size(); ++i) {
    if (nearest(keys[i], names, 2)) continue;
    if (keys[i] == "keep" || keys[i] == "balance")
      values[i].refuse("it goes beside the filter, not into it");
    values[i].refuse(fmt::format(
        "unknown key; did you mean {}? Any other rule is written as a keep, such as \"{}\"",
        nearest(keys[i], names).value_or(""), keep_like(keys[i])));
  }
}

bool read_like(bool /*type*/, const Value& value) { return value.boolean(); }
double read_like(double /*type*/, const Value& value) { return value.number(); }
int read_like(int /*type*/, const Value& value) {
  return static_cast<int>(value.integer(INT_MIN, INT_MAX));
}

}  // namespace

filter::Settings to_settings(const FilterValues& values, Convention convention) {
  filter::Settings settings = filter::Settings::defaults(convention);
  size_t taken = 0;
  for_each_setting(settings, [&]<class T>(const std::string& name, T& setting) {
    const auto given = values.find(name);
    if (given == values.end()) return;
    if (convention == Convention::kNnue2025 && name.starts_with("pc_y")) {
      fail(
          ErrorKind::kInvalidArgument,
          "filter: pc_y0 to pc_y4 are for nnue-2026; the piece-count target of nnue-2025 is fixed");
    }
    setting = std::get<T>(given->second);
    ++taken;
  });
  if (taken != values.size()) fail(ErrorKind::kInternal, "filter: a setting has an unknown name");
  settings.wld_judges_fills = values.contains("wld_filtered");
  settings.placeholder_judges_fills = values.contains("skip_placeholder_zero");
  settings.validate();
  return settings;
}

FilterValues to_values(filter::Settings settings) {
  const auto in_effect = settings.describe();
  FilterValues values;
  for_each_setting(settings, [&]<class T>(const std::string& name, T value) {
    // The curves' points are the only real numbers.
    if (std::is_same_v<T, double> ? in_effect.contains(name) : name != kWithoutEffect)
      values[name] = value;
  });
  // To name them would make them judge fills.
  if (settings.wld_filtered && !settings.wld_judges_fills) values.erase("wld_filtered");
  if (settings.skip_placeholder_zero && !settings.placeholder_judges_fills)
    values.erase("skip_placeholder_zero");
  return values;
}

FilterValues read_filter_values(const Value& table) {
  filter::Settings types;
  std::vector<std::string> names;
  for_each_setting(types, [&](const std::string& name, auto) { names.push_back(name); });
  refuse_rules_for_keep(table, {names.begin(), names.end()});
  const Table checked = table.table({names.begin(), names.end()});
  FilterValues values;
  for_each_setting(types, [&](const std::string& name, auto type) {
    const Value* given = checked.find(name);
    if (given == nullptr) return;
    values[name] = read_like(type, *given);
    given->blame([&] { to_settings({{name, values[name]}}, Convention::kNnue2026); });
  });
  return values;
}

filter::Settings read_filter(const Value& table, Convention convention) {
  const FilterValues values = read_filter_values(table);
  return table.blame([&] { return to_settings(values, convention); });
}

Convention read_convention(const Value& name) {
  return static_cast<Convention>(
      name.choice({to_string(Convention::kNnue2026), to_string(Convention::kNnue2025)}));
}

}  // namespace sparsefeed::config
