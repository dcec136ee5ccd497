#pragma once

#include <vector>

#include "chess/record.h"
#include "stream/order.h"

namespace sparsefeed::positions {

// The records stay where they were decoded, and only their addresses are shuffled.
struct PositionWindow final : stream::Window {
  struct Block {
    chess::Records records;
    PooledVector<uint32_t> entries;  // each record's number in the block, if origins are wanted
    uint32_t file = 0;               // among the files of all sources
    uint32_t index = 0;              // in that file
    uint8_t source = 0;
  };

  size_t bytes() const override;
  uint64_t size() const override { return order.size(); }

  // Fills `order` from the blocks as they stand, and then sorts those for `block_of`.
  void list_records();

  // The block that one of `order` points into.
  const Block& block_of(const chess::Record* record) const;

  std::string new_file;  // as Calibration::new_file, of these blocks
  std::vector<Block> blocks;
  PooledVector<const chess::Record*> order;
};

}  // namespace sparsefeed::positions
