#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "chess/fen.h"
#include "support/games.h"

namespace sparsefeed::test {

// What a reader makes of a text, in words.
struct Told {
  std::vector<std::string> entries;  // "move score ply result", with - for what is missing
  std::vector<std::string> faults;
  formats::Tally notes;
};

inline Told tell(const formats::Format& format, std::string_view text,
                 const Reading& reading = {}) {
  const formats::BlockContents contents =
      read_as(format, MemoryFile({text.begin(), text.end()}), reading);
  Told told{.notes = contents.notes};
  for (const chess::Entry& entry : unpacked(contents.filtered.records)) {
    const auto number = [&](chess::Field field, int value) {
      return entry.missing.has(field) ? "-" : std::to_string(value);
    };
    told.entries.push_back(fmt::format(
        "{} {} {} {}", entry.missing.has(chess::Field::kMove) ? "-" : to_uci(entry.move),
        number(chess::Field::kScore, entry.score), number(chess::Field::kPly, entry.ply),
        number(chess::Field::kResult, entry.result)));
  }
  for (const Damage& damage : contents.damage) told.faults.push_back(damage.cause);
  return told;
}

}  // namespace sparsefeed::test
