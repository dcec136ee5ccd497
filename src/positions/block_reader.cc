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
    // A kernel takes one set of tables at a time.
    for (auto begin = blocks.begin(); begin != blocks.end();) {
      const auto end = std::find_if(begin, blocks.end(), [&](const BlockToRead& block) {
        return block.tables != begin->tables;
      });
      std::ranges::move(
          read_for_client({begin, end}, {*begin->tables, allowance, reading.expected_per_block,
                                         cpu_level(), reading.look_back, begin->needs}),
          &contents[first + (begin - blocks.begin())]);
      begin = end;
    }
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
  for (const BlockToRead& block : blocks) {
    const auto reader = readers.try_emplace(block.file, *block.file, kNumberedBlocks).first;
    requests.push_back({&reader->second, block.index, block.key});
  }
  std::vector<formats::BlockContents> contents = FileReader::read(requests, options);
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].file->detection.starts_sound) continue;
    for (Damage& damage : contents[i].damage)
      damage.cause = formats::without_quotation(damage.cause);
    formats::Tally notes;
    for (const auto& [note, count] : contents[i].notes)
      notes[std::string(formats::without_example(note))] += count;
    contents[i].notes = std::move(notes);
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
