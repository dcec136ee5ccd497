// What the formats of one entry per line share. Damage drops the line that it is in.
#pragma once

#include <string_view>

#include "formats/text/text_block.h"

namespace sparsefeed::formats {

inline constexpr size_t kLongestLine = 16 << 10;

inline constexpr TextBlock::Rules kLineRules = {
    .look_ahead = kLongestLine + 2, .shortest_entry = 48, .is_data = has_fen};

// `parse` is given bare lines, and throws an Error for a bad one. One of the kind kMismatch
// is no damage, and ends the reading.
void read_lines(TextBlock& block, chess::Entry (*parse)(std::string_view line, TextBlock& block));

// 1-0 and the like, or an expected score from 0 to 1, as -1, 0 or 1. It may be in brackets.
// Throws for one between those, unless the source has `round_results`.
std::optional<int> to_result(std::string_view text, TextBlock& block);

// Throws if it is no number.
int to_score(std::string_view text, TextBlock& block);

}  // namespace sparsefeed::formats
