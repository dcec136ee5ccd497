// What a reader is given, and what it gives back.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/cpu.h"
#include "base/error.h"
#include "filter/entry_filter.h"
#include "formats/interpretation.h"
#include "storage/file.h"

namespace sparsefeed::formats {

// A block is this many bytes of a file, meaning the chunks, records, lines or games that start
// there. A compressed or UTF-16 file is cut once it is unwrapped.
inline constexpr uint64_t kBlockBytes = uint64_t{1} << 20;

// The vector kernels decode this many blocks side by side, so calls should bring that many.
inline constexpr size_t kBlocksPerCall = 16;

constexpr uint64_t block_count(uint64_t file_size) {
  return (file_size + kBlockBytes - 1) / kBlockBytes;
}

class BlockIndex;

namespace table {
struct Layout;
}

extern const Interpretation kAsStored;

struct Block {
  uint64_t begin() const { return index * bytes; }
  uint64_t end() const { return begin() + bytes; }  // it may lie past the end of the file

  const ByteSource* file = nullptr;
  uint64_t index = 0;
  uint64_t key = 0;  // of its random draws
  const Interpretation* interpretation = &kAsStored;
  // viriformat needs them. Without them, damaged text is placed by byte and not by line.
  BlockIndex* block_index = nullptr;
  uint64_t bytes = kBlockBytes;
  // Of a table. Without it, the reader looks at the file's start for each block.
  const table::Layout* layout = nullptr;
};

// How often each of some things happened. A name is a plural phrase that can follow its count.
using Tally = std::map<std::string, uint64_t>;

// A name may end in this and an example. Names that differ only in their examples are one.
inline constexpr std::string_view kSuchAs = ", such as ";

std::string_view without_example(std::string_view name);

void add_to(Tally& sum, const Tally& more);

struct BlockContents {
  filter::FilterResult filtered;
  std::vector<Damage> damage;
  uint64_t faults = 0;        // those in `damage`, and those past ReadOptions::most_reports
  Tally notes;                // what was left out or changed, though not damaged
  uint64_t bytes = 0;         // of the file, taken up by what starts in the block
  Tally dialects;             // how many scores each spelling gave, in a format that has several
  bool spells_mates = false;  // as "mate in 3", and not as a large number
  bool is_new = false;        // it has entries or labels that release 1 did not read
};

struct ReadOptions {
  const filter::FilterTables& tables;
  filter::Allowance& allowance;
  size_t expected_per_block = 0;  // a guess at the records that a block yields
  CpuLevel level = cpu_level();
  // The blocks before these are never read, so damage that starts there is reported here too.
  bool look_back = false;
  // An entry that lacks one of these, and has no fill for it, is left out with a note.
  chess::Fields needs;
  size_t most_reports = 8;  // per block; the last one says how many more there are
};

}  // namespace sparsefeed::formats
