#pragma once

#include <functional>
#include <span>
#include <vector>

#include "formats/format.h"
#include "positions/block_list.h"
#include "stream/job.h"

namespace sparsefeed::stream {

struct BlockToRead {
  BlockList::Block block;
  uint64_t key = 0;
};

struct BlockReading {
  size_t count = 0;
  std::function<BlockToRead(size_t)> block_at;   // called on the workers
  const filter::FilterTables* tables = nullptr;  // it must outlive the job
  chess::Fields needs;
  size_t expected_per_block = 0;
  bool look_back = false;  // see ReadOptions
  // Given the contents in the order of `block_at`.
  std::function<std::shared_ptr<const Product>(std::vector<formats::BlockContents>)> finish;
};

// A job that decodes and filters blocks, each part as many as fill a kernel's lanes.
Job read_blocks(BlockReading reading);

}  // namespace sparsefeed::stream
