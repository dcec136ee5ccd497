#pragma once

#include <ostream>
#include <span>
#include <vector>

#include "base/random.h"
#include "chess/position.h"
#include "formats/detection.h"
#include "support/files.h"

namespace sparsefeed::chess {

void PrintTo(const Entry& entry, std::ostream* out);

}  // namespace sparsefeed::chess

namespace sparsefeed::test {

using Entries = std::vector<chess::Entry>;

// Games of random legal moves, rich in castling, en passant and promotion, and with every kind of
// score: small steps, jumps, extremes, placeholders and missing ones.
Entries random_games(uint64_t seed, size_t games);

Bytes to_binpack(std::span<const chess::Entry> entries, size_t chunk_bytes = size_t{1} << 20);

struct Written {
  Bytes bytes;
  formats::Tally losses;
  uint64_t left_out = 0;
};

Written write_as(const formats::Format& format, std::span<const chess::Entry> entries);

struct Reading {
  uint64_t block_bytes = formats::kBlockBytes;
  formats::Interpretation interpretation;
  filter::FilterTables tables = filter::FilterTables();
  CpuLevel level = cpu_level();
  chess::Fields needs;
  size_t most_reports = SIZE_MAX;
};

// All of a file's blocks, joined.
formats::BlockContents read_as(const formats::Format& format, const File& file,
                               const Reading& reading = {});

// The same in the format that is detected.
formats::BlockContents read_all(const File& file,
                                const filter::FilterTables& tables = filter::FilterTables(),
                                CpuLevel level = cpu_level());

Entries unpacked(std::span<const chess::Record> records);

}  // namespace sparsefeed::test
