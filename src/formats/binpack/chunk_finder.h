#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/block.h"

namespace sparsefeed::formats::binpack {

struct Chunk {
  uint64_t offset = 0;               // of its header in the file
  std::span<const uint8_t> payload;  // followed by kPaddingBytes
};

struct FoundChunks {
  std::vector<Chunk> chunks;
  std::vector<Damage> damage;
};

// Finds the chunks that start in one block, from the file's bytes alone (docs/order.md has the
// rule). Their payloads lie in `buffer`, which is worth reusing.
//
// Bytes that belong to no chunk are reported once, by the block of the chunk before them, and
// with `look_back` also by every block that they reach into.
FoundChunks find_chunks(const Block& block, std::vector<uint8_t>& buffer, bool look_back);

struct Fault;

Damage describe(const ByteSource& file, uint64_t chunk_offset, const Fault& fault);

}  // namespace sparsefeed::formats::binpack
