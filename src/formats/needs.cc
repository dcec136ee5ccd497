#include "formats/needs.h"

#include "expression/expression.h"

namespace sparsefeed::formats {

using chess::Field;

Need need_of(const expression::Expression& expression) {
  using enum expression::Variable;
  Need need{expression.needs(), expression.source().subject};
  for (const expression::Variable variable : {kRule50, kWhiteToMove}) {
    if (expression.names(variable)) need.beyond_board = info_of(variable).name;
  }
  return need;
}

Needs needs_of(const std::optional<filter::Settings>& built_in, const filter::OwnRules& own) {
  using enum Field;
  const filter::Settings filter = built_in.value_or(filter::Settings());
  Needs needs;
  const auto add = [&](bool on, const char* rule, chess::Fields fields) {
    if (on) needs.push_back({fields, fmt::format("the filter's {}", rule)});
  };
  add(filter.filtered, "filtered", {kMove});
  add(filter.wld_filtered, "wld_filtered", {kScore, kPly, kResult});
  add(filter.early_fen_skipping >= 0, "early_fen_skipping", {kPly});
  add(filter.soft_early_fen_skipping > 0, "soft_early_fen_skipping", {kPly});
  add(filter.skip_no_score, "skip_no_score", {kScore});
  add(filter.skip_placeholder_zero, "skip_placeholder_zero", {kScore, kPly, kResult});
  if (own.keep) needs.push_back(need_of(*own.keep));
  return needs;
}

chess::Fields fields_in(const Needs& needs) {
  chess::Fields fields;
  for (const Need& need : needs) fields = fields | need.fields;
  return fields;
}

void require(const Needs& needs, const std::string& file_name, const Detection& detection,
             const Interpretation& interpretation) {
  for (const Need& need : needs) {
    if (need.beyond_board.empty() || !detection.format->has_only_board) continue;
    fail(ErrorKind::kMismatch, "{}: this {} file has no {} (needed by {})", file_name,
         detection.format->name, need.beyond_board, need.user);
  }
  const chess::Fields lacking =
      fields_in(needs) & ~(detection.fields | interpretation.fill.fields());
  if (lacking.empty()) return;
  std::string list;
  for (const Field field : chess::kEveryField) {
    if (!lacking.has(field)) continue;
    std::string users;
    for (const Need& need : needs) {
      if (need.fields.has(field)) users += (users.empty() ? "" : ", ") + need.user;
    }
    list +=
        fmt::format("{}no {} (needed by {})", list.empty() ? "" : " and ", to_string(field), users);
  }
  fail(ErrorKind::kMismatch,
       "{}: this {} file has {}; give the source a fill value, or do without what needs it",
       file_name, detection.format->name, list);
}

}  // namespace sparsefeed::formats
