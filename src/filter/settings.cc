#include "filter/settings.h"

#include <cmath>

#include "base/error.h"

namespace sparsefeed::filter {
namespace {

constexpr int kLargestPly = 65535;
constexpr double kLargestCurveValue = 1e6;

template <class Visit>
void for_each_piece_count_knot(const Settings& settings, const Visit& visit) {
  for (size_t i = 0; i < settings.pc_y.size(); ++i)
    visit(fmt::format("pc_y{}", i), settings.pc_y[i]);
}

template <class Visit>
void for_each_ply_coordinate(const Settings& settings, const Visit& visit) {
  for (size_t i = 0; i < settings.ply_curve.size(); ++i) {
    visit(fmt::format("ply_x{}", i + 1), settings.ply_curve[i].x);
    visit(fmt::format("ply_y{}", i + 1), settings.ply_curve[i].y);
  }
}

}  // namespace

Settings Settings::defaults(chess::Convention convention) {
  const bool recent = convention == chess::Convention::kNnue2026;
  return {.convention = convention,
          .filtered = recent,
          .wld_filtered = recent,
          .soft_early_fen_skipping = recent ? 20 : 0,
          .skip_no_score = true,
          .skip_placeholder_zero = recent,
          .balance_piece_counts = true};
}

void Settings::validate() const {
  const auto check_ply = [](const char* name, int ply) {
    if (ply > kLargestPly) {
      fail(ErrorKind::kInvalidArgument, "filter: {} is {}, but no ply is above {}", name, ply,
           kLargestPly);
    }
  };
  check_ply("early_fen_skipping", early_fen_skipping);
  check_ply("soft_early_fen_skipping", soft_early_fen_skipping);

  const auto check_curve = [](const std::string& name, double value) {
    if (std::isnan(value) || std::abs(value) > kLargestCurveValue) {
      fail(ErrorKind::kInvalidArgument, "filter: {0} is {1}; it must be from -{2} to {2}", name,
           value, kLargestCurveValue);
    }
  };
  for_each_piece_count_knot(*this, check_curve);
  for_each_ply_coordinate(*this, check_curve);
}

Settings Settings::with(OwnRules rules) const {
  Settings joined = *this;
  if (rules.balance) joined.balance_piece_counts = false;
  if (rules.names_placeholders()) joined.placeholder_judges_fills = true;
  joined.own = std::move(rules);
  return joined;
}

std::vector<std::string> Settings::idle_settings() const {
  std::vector<std::string> warnings;
  const auto check = [&](const auto& for_each, std::string_view reason) {
    std::map<std::string, double> usual;
    for_each(Settings(), [&](const std::string& name, double value) { usual[name] = value; });
    std::string names;
    for_each(*this, [&](const std::string& name, double value) {
      if (value != usual[name]) names += (names.empty() ? "" : ", ") + name;
    });
    if (!names.empty())
      warnings.push_back(fmt::format("filter: setting {} has no effect, since {}", names, reason));
  };
  if (soft_early_fen_skipping <= 0) {
    check([](const Settings& of, const auto& visit) { for_each_ply_coordinate(of, visit); },
          "soft_early_fen_skipping is off");
  }
  if (!balance_piece_counts) {
    check([](const Settings& of, const auto& visit) { for_each_piece_count_knot(of, visit); },
          own.balance ? "a balance takes the place of balance_piece_counts"
                      : "balance_piece_counts is off");
  }
  return warnings;
}

bool Settings::has_built_in_rules() const { return describe().size() > (skip_no_score ? 1 : 0); }

std::map<std::string, std::string> Settings::describe() const {
  std::map<std::string, std::string> text;
  const auto add = [&](const std::string& name, auto value) {
    text[name] = fmt::format("{}", value);
  };
  if (filtered) add("filtered", true);
  if (random_fen_skipping > 0) add("random_fen_skipping", random_fen_skipping);
  if (wld_filtered) add("wld_filtered", true);
  if (early_fen_skipping >= 0) add("early_fen_skipping", early_fen_skipping);
  if (soft_early_fen_skipping > 0) {
    add("soft_early_fen_skipping", soft_early_fen_skipping);
    for_each_ply_coordinate(*this, add);
  }
  if (simple_eval_skipping > 0) add("simple_eval_skipping", simple_eval_skipping);
  if (skip_no_score) add("skip_no_score", true);
  if (skip_placeholder_zero) add("skip_placeholder_zero", true);
  if (balance_piece_counts) {
    add("balance_piece_counts", to_string(convention));
    if (convention == chess::Convention::kNnue2026) for_each_piece_count_knot(*this, add);
  }
  return text;
}

}  // namespace sparsefeed::filter
