#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/text/text_block.h"

namespace sparsefeed::formats::pgn {

// Whether a text starts with a bracket, a name and a quote.
bool starts_with_tag(std::string_view text);

// Reads the main lines of games. It is kept from game to game only for its memory.
class GameReader {
 public:
  explicit GameReader(TextBlock& block) : block_(block) {}

  // Takes the games in a stretch of the block's text. As a rule there is one. A fault drops the
  // rest of the stretch.
  void read(size_t begin, size_t end);

 private:
  struct Game {
    bool begun = false;
    bool has_moves = false;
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

  void read_comment();
  void skip_variation();
  void read_word();
  void play(std::string_view move);
  void end_game(std::optional<int> result);
  void skip_line();
  std::string_view take_comment();
  chess::Entry& next();

  TextBlock& block_;
  std::string_view rest_;
  const char* item_ = nullptr;  // where a fault would be
  Game game_;
  std::vector<chess::Entry> entries_;
};

}  // namespace sparsefeed::formats::pgn
