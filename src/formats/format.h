#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "base/error.h"
#include "base/file.h"
#include "filter/sifter.h"

namespace sparsefeed::formats {

// A block is this many bytes of a file, meaning the chunks or records that start there. Any block
// can be read without the ones before it.
inline constexpr uint64_t kBlockBytes = uint64_t{1} << 20;

// The vector kernels decode this many blocks side by side, so calls should bring that many.
inline constexpr size_t kBlocksPerCall = 16;

constexpr uint64_t block_count(uint64_t file_size) {
  return (file_size + kBlockBytes - 1) / kBlockBytes;
}

struct Block {
  const File* file = nullptr;
  uint64_t index = 0;
  uint64_t key = 0;  // of its random draws
};

struct BlockContents {
  filter::Harvest harvest;
  std::vector<Damage> damage;
  uint64_t bytes = 0;  // of the file, taken up by what starts in the block
};

// Sorts a block's reports, and keeps the first few with a count of the rest.
void shorten(std::vector<Damage>& damage);

struct ReadOptions {
  const filter::Sieve& sieve;
  filter::Allowance& allowance;
  size_t expected_per_block = 0;  // a guess at the records that a block yields
  CpuLevel level = cpu_level();
  // The blocks before these are never read, so damage that starts there is reported here too.
  bool look_back = false;
};

// A file format for positions. Implementations are stateless.
class Format {
 public:
  virtual ~Format() = default;

  // Decodes and filters the blocks. Damage is reported in the result; I/O errors are thrown.
  virtual std::vector<BlockContents> read(std::span<const Block> blocks,
                                          const ReadOptions& options) const = 0;
};

// Tells the format of a file, or throws an Error that lists the ones tried.
const Format& detect_format(const File& file);

}  // namespace sparsefeed::formats
