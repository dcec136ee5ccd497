#include "positions/block_reader.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"

namespace sparsefeed::stream {
namespace {

struct Progress {
  explicit Progress(BlockReading what) : reading(std::move(what)), contents(reading.count) {}

  void read_part(size_t part) {
    struct Group {
      std::vector<formats::Block> blocks;
      std::vector<size_t> places;
    };
    std::map<const PositionFile*, std::optional<DiskFile>> open_files;
    std::map<const formats::Format*, Group> groups;
    const size_t first = part * formats::kBlocksPerCall;
    const size_t end = std::min(first + formats::kBlocksPerCall, reading.count);
    for (size_t i = first; i < end; ++i) {
      const auto [block, key] = reading.block_at(i);
      Group& group = groups[block.file->detection().format];
      group.blocks.push_back(block.file->block(block.index, key, open_files[block.file]));
      group.places.push_back(i);
    }
    for (const auto& [format, group] : groups) {
      auto results =
          format->read(group.blocks, {*reading.tables, allowance, reading.expected_per_block,
                                      cpu_level(), reading.look_back, reading.needs});
      for (size_t i = 0; i < results.size(); ++i) contents[group.places[i]] = std::move(results[i]);
    }
    for (size_t i = first; i < end; ++i) {
      if (contents[i].damage.empty() || reading.block_at(i).block.file->detection().starts_sound)
        continue;
      for (Damage& damage : contents[i].damage)
        damage.cause = formats::without_quotation(damage.cause);
    }
    // What was read while a file was being rewritten must not pass for its contents.
    for (const auto& [file, opened] : open_files) {
      if (opened) file->open();
    }
  }

  BlockReading reading;
  filter::Allowance allowance;
  std::vector<formats::BlockContents> contents;  // each part writes its own
};

}  // namespace

Job read_blocks(BlockReading reading) {
  const auto progress = std::make_shared<Progress>(std::move(reading));
  return {.parts = divide_up(progress->reading.count, formats::kBlocksPerCall),
          .run_part = [progress](size_t part) { progress->read_part(part); },
          .finish = [progress] { return progress->reading.finish(std::move(progress->contents)); }};
}

}  // namespace sparsefeed::stream
