#include "positions/position_window.h"

#include <algorithm>

namespace sparsefeed::positions {
namespace {

const chess::Record* address_of(const PositionWindow::Block& block) { return block.records.data(); }

}  // namespace

size_t PositionWindow::bytes() const {
  size_t total = memory_of(order) + blocks.capacity() * sizeof(Block);
  for (const Block& block : blocks) total += memory_of(block.records) + memory_of(block.entries);
  for (const Damage& place : damage)
    total += sizeof(place) + place.file.size() + place.cause.size();
  return total;
}

void PositionWindow::list_records() {
  size_t size = 0;
  for (const Block& block : blocks) size += block.records.size();
  order.reserve(size);
  for (const Block& block : blocks) {
    for (const chess::Record& record : block.records) order.push_back(&record);
  }
  std::ranges::sort(blocks, {}, address_of);
}

const PositionWindow::Block& PositionWindow::block_of(const chess::Record* record) const {
  return *(std::ranges::upper_bound(blocks, record, {}, address_of) - 1);
}

}  // namespace sparsefeed::positions
