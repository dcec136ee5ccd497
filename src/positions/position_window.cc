#include "positions/position_window.h"

#include <numeric>
#include <span>

namespace sparsefeed::positions {

size_t PositionWindow::bytes() const {
  size_t total =
      memory_of(order) + blocks.capacity() * sizeof(Block) + pages_.capacity() * sizeof(Page);
  for (const Block& block : blocks) total += memory_of(block.records) + memory_of(block.entries);
  for (const Damage& place : damage)
    total += sizeof(place) + place.file.size() + place.cause.size();
  return total;
}

void PositionWindow::list_records() {
  size_t size = 0;
  for (const Block& block : blocks) size += block.records.size();
  order.resize(size);
  std::span<Handle> rest = order;
  for (const Block& block : blocks) {
    const size_t count = block.records.size();
    // A window has at most 2^27 records in little over 2^14 blocks, so under 2^15 pages.
    std::iota(rest.begin(), rest.begin() + static_cast<ptrdiff_t>(count),
              static_cast<Handle>(pages_.size() * kPageRecords));
    rest = rest.subspan(count);
    for (size_t first = 0; first < count; first += kPageRecords)
      pages_.push_back({&block.records[first], &block});
  }
}

}  // namespace sparsefeed::positions
