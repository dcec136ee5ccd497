#include "positions/block_reader.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "positions/file_reader.h"

namespace sparsefeed::positions {
namespace {

// Damaged text further into a file is placed by byte: counting the lines would hold up a worker.
constexpr uint64_t kNumberedBlocks = 16;

struct ReadingJob {
  explicit ReadingJob(BlockReading what) : reading(std::move(what)), contents(reading.count) {}

  WorkState read_part(size_t part) {
    const size_t first = part * formats::kBlocksPerCall;
    std::vector<BlockToRead> blocks;
    for (size_t i = first; i < std::min(first + formats::kBlocksPerCall, reading.count); ++i)
      blocks.push_back(reading.block_at(i));
    std::ranges::move(
        read_for_client(blocks, {*reading.tables, allowance, reading.expected_per_block,
                                 cpu_level(), reading.look_back, reading.needs}),
        &contents[first]);
    return WorkState::kDone;
  }

  BlockReading reading;
  filter::Allowance allowance;
  std::vector<formats::BlockContents> contents;  // each part writes its own
};

}  // namespace

std::vector<formats::BlockContents> read_for_client(std::span<const BlockToRead> blocks,
                                                    const formats::ReadOptions& options) {
  std::map<const PositionFile*, FileReader> readers;
  std::vector<FileReader::Request> requests;
  for (const auto& [file, index, key] : blocks)
    requests.push_back(
        {&readers.try_emplace(file, *file, kNumberedBlocks).first->second, index, key});
  std::vector<formats::BlockContents> contents = FileReader::read(requests, options);
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].file->detection.starts_sound) continue;
    for (Damage& damage : contents[i].damage)
      damage.cause = formats::without_quotation(damage.cause);
  }
  return contents;
}

stream::Job read_blocks(BlockReading reading) {
  const auto job = std::make_shared<ReadingJob>(std::move(reading));
  return {.parts = divide_up(job->reading.count, formats::kBlocksPerCall),
          .run_part = [job](size_t part) { return job->read_part(part); },
          .finish = [job] { return job->reading.finish(std::move(job->contents)); }};
}

}  // namespace sparsefeed::positions
