#pragma once

#include <functional>
#include <vector>

#include "positions/block_list.h"
#include "stream/job.h"

namespace sparsefeed::positions {

struct BlockToRead {
  static BlockToRead at(const BlockList& blocks, uint64_t place,
                        std::shared_ptr<const filter::FilterTables> tables, chess::Fields needs) {
    const auto [file, block] = blocks[place];
    return {&blocks.files()[file], block, std::move(tables), needs};
  }

  const PositionFile* file = nullptr;
  uint64_t index = 0;
  std::shared_ptr<const filter::FilterTables> tables;
  chess::Fields needs;  // the same for all blocks with those tables
  uint64_t key = 0;
  uint8_t source = 0;
};

// Reads a stream's blocks under the tables of `options`, with messages that are fit for a client.
std::vector<formats::BlockContents> read_for_client(std::span<const BlockToRead> blocks,
                                                    const formats::ReadOptions& options);

struct BlockReading {
  size_t count = 0;
  std::function<BlockToRead(size_t)> block_at;  // called on the workers
  size_t expected_per_block = 0;
  bool look_back = false;  // see ReadOptions
  // Given the contents in the order of `block_at`.
  std::function<std::shared_ptr<const stream::Product>(std::vector<formats::BlockContents>)> finish;
};

// A job that decodes and filters blocks, each part as many as fill a kernel's lanes.
stream::Job read_blocks(BlockReading reading);

}  // namespace sparsefeed::positions
