// bulletformat's ChessBoard: 32 bytes, with the board as the side to move sees it.
#pragma once

#include <span>

#include "base/cpu.h"
#include "formats/records/nibble_board.h"

namespace sparsefeed::formats {

struct BulletRecord {
  NibbleBoard board;
  int16_t score;
  uint8_t result;  // 0 for a loss
  uint8_t our_king;
  uint8_t their_mirrored_king;
  std::array<uint8_t, 3> spare;
};

static_assert(sizeof(BulletRecord) == 32);

BulletRecord to_bullet(const chess::Record& record);

// `bytes` has room for exactly those records.
void to_bullet(std::span<const chess::Record* const> records, std::span<uint8_t> bytes,
               CpuLevel level = cpu_level());

}  // namespace sparsefeed::formats
