// The tags of a PGN, as programs and people write them.
#pragma once

#include <optional>
#include <string_view>

namespace sparsefeed::formats::pgn {

struct Tag {
  std::string_view name;
  std::string_view value;
  bool is_mended = false;  // it lacks a quote or its bracket, or runs over several lines
};

// Whether a text starts with a bracket, a name and a quote.
bool starts_with_tag(std::string_view text);

// Takes it from the front of the text, which starts with a bracket. Throws if it is none.
Tag take_tag(std::string_view& text);

// Takes the [pgn] or [/pgn] that forums put around games.
bool take_opening_wrapper(std::string_view& text);
bool take_closing_wrapper(std::string_view& text);

// The length of a forum's talk before the [pgn] on a text's first line, or 0.
size_t talk_before_wrapper(std::string_view text);

// 1-0 and the like, for White.
std::optional<int> to_game_result(std::string_view text);

}  // namespace sparsefeed::formats::pgn
