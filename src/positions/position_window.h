#pragma once

#include <vector>

#include "chess/record.h"
#include "stream/order.h"

namespace sparsefeed::positions {

// The records stay where they were decoded, and only handles of four bytes are shuffled.
struct PositionWindow final : stream::Window {
  struct Block {
    chess::Records records;
    PooledVector<uint32_t> entries;  // each record's number in the block, if origins are wanted
    uint32_t file = 0;               // among the files of all sources
    uint32_t index = 0;              // in that file
    uint8_t source = 0;
  };

  // A record's page in the high bits, and its place on that page in the low ones.
  using Handle = uint32_t;

  size_t bytes() const override;
  uint64_t size() const override { return order.size(); }

  // Fills `order` from the blocks as they stand.
  void list_records();

  const chess::Record* record_of(Handle handle) const {
    return pages_[handle / kPageRecords].first + handle % kPageRecords;
  }
  const Block& block_of(Handle handle) const { return *pages_[handle / kPageRecords].block; }

  std::string new_file;  // as Calibration::new_file, of these blocks
  std::vector<Block> blocks;
  PooledVector<Handle> order;

 private:
  static constexpr Handle kPageRecords = 1 << 14;

  // Up to kPageRecords consecutive records of one block.
  struct Page {
    const chess::Record* first;
    const Block* block;
  };

  std::vector<Page> pages_;
};

}  // namespace sparsefeed::positions
