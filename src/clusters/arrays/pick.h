// Copying scattered rows out of bytes that may be unaligned.
#pragma once

#include <cstdint>
#include <span>

#include "clusters/arrays/nodes.h"

namespace sparsefeed::clusters {

using RowSpan = std::span<const Node>;

// Rows of one size, of which `start` is number `first`.
struct Table {
  const uint8_t* start = nullptr;
  size_t row_bytes = 0;
  Node first = 0;
};

void pick_rows(const Table& table, RowSpan rows, uint8_t* out);

// Copies each of `rows` and the one after it.
void pick_pairs(const Table& table, RowSpan rows, uint8_t* out);

// For each pair of `bounds`, copies the rows from the first up to the second.
void pick_runs(const Table& table, RowSpan bounds, uint8_t* out);

}  // namespace sparsefeed::clusters
