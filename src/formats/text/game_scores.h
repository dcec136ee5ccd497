#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "formats/text/evaluation.h"
#include "formats/text/text_block.h"

namespace sparsefeed::formats::pgn {

// Collects a game's evaluations, and gives them to its entries once it has ended: what one comment
// means can depend on the game's others. It is kept from game to game only for its memory.
class GameScores {
 public:
  explicit GameScores(TextBlock& block) : block_(block) {}

  // `moves` is how many the game has had so far. Only a comment with a bracket is searched for
  // tags.
  void add(std::string_view comment, size_t moves, bool has_bracket);
  void give_to(std::span<chess::Entry> entries);
  void clear();

 private:
  struct Found {
    size_t entry = 0;
    Evaluation evaluation;
  };

  void add_tags(std::string_view comment, size_t moves);
  void settle_doubts();
  void settle_mates(std::span<const chess::Entry> entries, View view);
  void report_unread(size_t moves);

  TextBlock& block_;
  std::vector<Found> found_;
  std::vector<std::string_view> comments_;
  bool has_doubts_ = false;
};

}  // namespace sparsefeed::formats::pgn
