#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "chess/types.h"
#include "filter/game_part.h"
#include "filter/own_rules.h"

namespace sparsefeed::filter {

// Which positions a stream keeps, under nnue-pytorch's names. docs/filters.md has the rules.
// As constructed it keeps everything.
struct Settings {
  struct PlyPoint {
    double x;
    double y;
  };

  // What that generation of the trainer does unless told otherwise.
  static Settings defaults(chess::Convention convention);

  // What stands for no filter: it leaves out only the entries that are marked as having no score.
  static Settings scored_only() { return {.skip_no_score = true}; }

  void validate() const;

  // These with the user's own on top. A balance takes the place of balance_piece_counts.
  Settings with(OwnRules rules) const;

  // Whether any rule but skip_no_score is on.
  bool has_built_in_rules() const;
  bool has_rules() const { return has_built_in_rules() || !own.empty(); }
  bool balances() const { return balance_piece_counts || own.balance; }

  // Every built-in setting that bears on the result, by name, as text that is equal when the values
  // are.
  std::map<std::string, std::string> describe() const;

  // A warning for each rule that is off, though a setting of its own has been changed.
  std::vector<std::string> idle_settings() const;

  chess::Convention convention = chess::Convention::kNnue2026;  // of the piece-count target

  bool filtered = false;
  int random_fen_skipping = 0;
  bool wld_filtered = false;
  int early_fen_skipping = -1;
  int soft_early_fen_skipping = 0;
  int simple_eval_skipping = -1;
  std::array<double, 5> pc_y = {0, 0.4, 1, 1, 0.75};
  std::array<PlyPoint, 4> ply_curve = {{{0, 0.1}, {6, 0.15}, {10, 0.25}, {18, 0.75}}};

  bool skip_no_score = false;
  bool skip_placeholder_zero = false;
  bool balance_piece_counts = false;

  // These two rules judge a filled score or result only where the user has named them.
  bool wld_judges_fills = false;
  bool placeholder_judges_fills = false;

  OwnRules own;
  uint8_t source = 0;  // for `keep`
  std::optional<GamePart> games;
};

}  // namespace sparsefeed::filter
