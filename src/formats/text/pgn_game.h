#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/text/game_scores.h"
#include "formats/text/text_block.h"

namespace sparsefeed::formats::pgn {

inline constexpr const char* kLeftOutMembers =
    "files in the archive were left out, which are not named .pgn";

// Reads the main lines of games. It is kept from game to game only for its memory.
class GameReader {
 public:
  explicit GameReader(TextBlock& block) : block_(block), scores_(block) {}

  // Takes the games in a stretch of the block's text. As a rule there is one. A fault drops the
  // rest of the stretch.
  void read(size_t begin, size_t end);

 private:
  struct Game {
    bool begun = false;
    bool has_moves = false;
    std::string_view first_tag;  // its name
    bool has_result_tag = false;
    std::string_view fen;
    const char* fen_tag = nullptr;
    bool counts_plies = true;  // else the FEN has no move number, and the first one written counts
    int first_number = 1;
    std::optional<int> tagged_result;
    std::optional<chess::Entry> next;  // the position that the next move is made from
  };

  // These two return false for a game of another variant.
  bool read_item();
  bool read_tag();

  bool skip_wrapper();
  void read_comment();
  void skip_variation();
  void read_word();
  void read_typeset_word(const char* start);
  void take_word(std::string_view word);
  void play(std::string_view move);
  void end_game(std::optional<int> result);
  void end_unmarked_game(bool is_last);
  void forget_game();
  void skip_line();
  std::string_view take_comment();
  size_t end_of_nested_comment();
  chess::Entry parse_fen_tag();
  chess::Entry& next();

  TextBlock& block_;
  std::string_view rest_;
  const char* item_ = nullptr;  // where a fault would be
  bool may_nest_ = true;        // false once a search for the end of nested comments has failed
  Game game_;
  GameScores scores_;
  std::vector<chess::Entry> entries_;
};

}  // namespace sparsefeed::formats::pgn
