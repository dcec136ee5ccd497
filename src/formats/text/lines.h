// What the formats of one entry per line share. Damage drops the line that it is in.
#pragma once

#include <string_view>

#include "formats/text/text_block.h"

namespace sparsefeed::formats {

inline constexpr size_t kLongestLine = 16 << 10;

inline constexpr TextBlock::Rules kLineRules = {
    .look_ahead = kLongestLine + 2, .shortest_entry = 48, .is_data = has_fen};

// Calls `read(start, line)` for each line of the block. It throws an Error for a bad one. One of
// the kind kMismatch is no damage, and ends the reading.
void for_each_line(TextBlock& block, size_t longest, const auto& read) {
  for (size_t at = block.first_line(); at < block.end();) {
    const size_t start = at;
    const std::string_view line = block.take_line(at);
    try {
      if (line.size() > longest) fail(ErrorKind::kDamaged, "it is longer than {} bytes", longest);
      read(start, line);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kMismatch) block.refuse(start, error.what());
      if (error.kind() != ErrorKind::kDamaged && error.kind() != ErrorKind::kInvalidArgument) throw;
      block.report(start, error.what());
    }
  }
}

// The same for a parser of bare lines that are neither blank nor comments.
void read_lines(TextBlock& block, chess::Entry (*parse)(std::string_view line, TextBlock& block),
                size_t longest = kLongestLine);

// The whole text must be a finite number.
std::optional<double> to_real(std::string_view text);

// Whether it is a result beyond doubt: 1-0 and the like, or 1.0, 0.5 or 0.0, perhaps in brackets.
bool is_result(std::string_view text);

// 1-0 and the like, or an expected score from 0 to 1, as -1, 0 or 1. It may be in brackets.
// Throws for one between those, unless the source has `round_results`.
std::optional<int> to_result(std::string_view text, TextBlock& block);

// Throws if it is no number.
int to_score(std::string_view text, TextBlock& block);

// Gives the entry that, or a mate such as #-3. It is the other side's if `turned`.
void read_score_into(chess::Entry& entry, std::string_view text, bool turned, TextBlock& block);

}  // namespace sparsefeed::formats
