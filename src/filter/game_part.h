#pragma once

#include <cstdint>

#include "base/random.h"
#include "chess/record.h"

namespace sparsefeed::filter {

// The games of the training, validation or test part, as docs/order.md defines them. Only a game's
// boards count, so its part is the same in any file.
struct GamePart {
  // `game` is a range of Entries or Records. In a format without games, each entry is one.
  bool contains(const auto& game) const {
    uint64_t hash = 0;
    for (const auto& entry : game) {
      const chess::Position position = position_of(entry);
      hash = make_key(hash, position.colors[0], position.colors[1], position.pawns,
                      position.diagonal, position.straight, index(position.side_to_move));
    }
    return begin <= hash >> 32 && hash >> 32 < end;
  }

  bool operator==(const GamePart&) const = default;

  // A range of 32-bit hashes.
  uint64_t begin = 0;
  uint64_t end = 0;

 private:
  static chess::Position position_of(const chess::Entry& entry) { return entry.position; }
  static chess::Position position_of(const chess::Record& record) {
    return unpack(record).position;
  }
};

}  // namespace sparsefeed::filter
